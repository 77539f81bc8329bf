# SPDX-License-Identifier: MIT
# The tree's own rules, for scripts/lint: what a folder may include, licence lines and lengths.
#
# Order: where the paths of a file and of its header part into two folders, the header's must come
# earlier in `order`. That holds for a folder's rooms too, except those that = joins there. The top
# of a folder is neither before nor after its rooms.
#
# Privacy: a header that says "Private to user/FOLDER." before its first directive is included only
# from within that folder, and by no header that is less private.

function complain(message) {
	printf "%s:%d: %s\n", FILENAME, FNR, message
	status = 1
}

function is_within(file, folder) {
	return index(file "/", folder "/") == 1
}

# The folder to which a header is private, or "user".
function scope(header,    line, opening) {
	if (header in scopes)
		return scopes[header]
	while ((getline line < ("./" header)) > 0 && line !~ /^#/) {
		sub(/^ \* ?/, "", line)
		opening = opening " " line
	}
	close("./" header)
	if (!match(opening, /Private to user\/[a-z0-9_\/]+/))
		return scopes[header] = "user"
	return scopes[header] = substr(opening, RSTART + 11, RLENGTH - 11)
}

function check_order(header,    parts, count, i, above, own, used) {
	count = split("user/" header, parts, "/")
	for (i = 2; i < depth && i < count && path[i] == parts[i]; i++)
		above = above path[i] "/"
	if (i == depth || i == count)
		return
	own = above path[i]
	used = above parts[i]
	if (!(own in rank) || !(used in rank))
		complain((own in rank ? used : own) " has no place in the order of the folders")
	else if (rank[used] > rank[own])
		complain(own " may not include " header ": " used " comes later")
}

function check_privacy(header,    owner) {
	owner = scope("user/" header)
	if (!is_within(FILENAME, owner))
		complain(header " is private to " owner)
	else if (FILENAME ~ /\.h$/ && !is_within(scope(FILENAME), owner))
		complain(header " is private to " owner ", so a header that includes it must be too")
}

BEGIN {
	for (i = split(order, names); i > 0; i--)
		for (j = split(names[i], peers, "="); j > 0; j--)
			rank[peers[j]] = i
}

FNR == 1 {
	depth = split(FILENAME, path, "/")
	folder = path[1] == "user" && path[2] != "bench" ? path[2] : ""
	licence_line = /^#!/ ? 2 : 1
	if (folder != "" && FILENAME ~ /\.h$/ && !is_within(FILENAME, scope(FILENAME)))
		complain("private to " scope(FILENAME) ", but not in that folder")
}

FNR == licence_line && !/SPDX-License-Identifier: / { complain("no SPDX licence line") }
# The public header is one file for its users, and mostly their manual.
FNR == lines_max + 1 && folder != "include" { complain("longer than " lines_max " lines") }

folder != "" && /^#[ \t]*include "[^"]*\// {
	split($0, quoted, "\"")
	if (quoted[2] ~ /(^|\/)\.\.?\//) {
		complain("spell " quoted[2] " from user/")
	} else if (folder == "cli" || folder == "examples" || folder == "python") {
		if (!is_within(quoted[2], folder))
			complain(folder " uses klosure.h alone, not " quoted[2])
	} else {
		check_order(quoted[2])
		check_privacy(quoted[2])
	}
}

END { exit status }
