# SPDX-License-Identifier: MIT
# The tree's own rules, for scripts/lint: what a folder may include, licence lines and lengths.

function complain(message) {
	printf "%s:%d: %s\n", FILENAME, FNR, message
	status = 1
}

BEGIN {
	for (i = split(order, names); i > 0; i--)
		rank[names[i]] = i
}

FNR == 1 {
	split(FILENAME, path, "/")
	folder = path[1] == "user" ? path[2] : ""
	licence_line = /^#!/ ? 2 : 1
}

FNR == licence_line && !/SPDX-License-Identifier: / { complain("no SPDX licence line") }
# The public header is one file for its users, and mostly their manual.
FNR == lines_max + 1 && folder != "include" { complain("longer than " lines_max " lines") }

folder != "" && /^#[ \t]*include "[^"]*\// {
	split($0, quoted, "\"")
	split(quoted[2], included, "/")
	used = included[1]
	if (used == folder)
		next
	if (folder == "cli" || folder == "examples") {
		if (used in rank || used == "..")
			complain(folder " uses klosure.h alone, not " quoted[2])
	} else if (folder in rank && !(used in rank && rank[used] < rank[folder])) {
		complain(folder " may not include " quoted[2] ": it includes only earlier folders")
	}
}

END { exit status }
