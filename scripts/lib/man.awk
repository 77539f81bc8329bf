# SPDX-License-Identifier: MIT
# Makes man pages of klosure.h's kernel-doc, under `folder`: one in section 3 for each function,
# struct and enum, and klosure(7) of the DOC comments, with an index after each.

function escaped(text) {
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	return text ~ /^[.']/ ? "\\&" text : text
}

# Parameters in italics and functions in bold.
function marked(text,    out, word) {
	text = escaped(text)
	while (match(text, /@[A-Za-z_]+|klo_[a-z_]+\(\)/)) {
		word = substr(text, RSTART, RLENGTH)
		out = out substr(text, 1, RSTART - 1)
		out = out (word ~ /^@/ ? "\\fI" substr(word, 2) : "\\fB" word) "\\fP"
		text = substr(text, RSTART + RLENGTH)
	}
	return out text "\n"
}

function heading(title, section, summary) {
	return ".TH " title " " section " \"\" \"Klosure " version "\"\n.SH NAME\n" \
		title " \\- " escaped(summary) "\n"
}

function write_page(    page) {
	page = folder "/man3/" name ".3"
	printf "%s.SH SYNOPSIS\n.nf\n#include <klosure.h>\n.PP\n%s.fi\n", heading(name, 3, summary),
		declaration > page
	if (part["members"] != "")
		printf ".SH %s\n%s", is_function ? "PARAMETERS" : "MEMBERS", part["members"] > page
	if (part["text"] != "")
		printf ".SH DESCRIPTION\n%s", part["text"] > page
	if (part["result"] != "")
		printf ".SH RETURN VALUE\n%s", part["result"] > page
	printf ".SH SEE ALSO\n\\fBklosure\\fP(7), under \\(lq%s\\(rq\n", topic > page
	close(page)
	printf ".TP\n\\fB%s\\fP(3)\n%s", name, marked(summary) > overview
}

function start_comment(line) {
	split("", part)
	into = "text"
	declaration = name = ""
	if (sub(/^DOC: /, "", line)) {
		topic = line
		return
	}
	summary = substr(line, index(line, " - ") + 3)
	is_function = !sub(/^(struct|enum) /, "", line)
	match(line, /^[a-z_]+/)
	name = substr(line, 1, RLENGTH)
}

function add_line(line) {
	if (line == "") {
		into = "text"
		new_paragraph = part["text"] != ""
	} else if (match(line, /^@[A-Za-z_.]+: /)) {
		into = "members"
		part[into] = part[into] ".TP\n\\fI" substr(line, 2, RLENGTH - 3) "\\fP\n"
		line = substr(line, RLENGTH + 1)
	} else if (sub(/^Return: /, "", line)) {
		into = "result"
	} else if (new_paragraph) {
		part[into] = part[into] ".PP\n"
		new_paragraph = 0
	}
	if (line != "")
		part[into] = part[into] marked(line)
}

BEGIN {
	overview = folder "/man7/klosure.7"
	printf "%s.SH SYNOPSIS\n.nf\n#include <klosure.h>\n.PP\n%s\n.fi\n",
		heading("klosure", 7, "closures and state that processes share"),
		escaped("cc program.c $(pkg-config --cflags --libs klosure)") > overview
}

$0 == "/**" {
	state = "title"
	new_paragraph = 0
	next
}

state == "comment" && $0 == " */" {
	state = name == "" ? "" : "declaration"
	if (name == "")
		printf ".SH %s\n%s", toupper(topic), part["text"] > overview
	next
}

state == "title" || state == "comment" {
	sub(/^ \*[ \t]*/, "")
	if (state == "title")
		start_comment($0)
	else
		add_line($0)
	state = "comment"
	next
}

state == "declaration" {
	sub(/^static inline /, "")
	sub(/^[ \t]+/, "    ")
	ends = is_function ? /;$/ : $0 == "};"
	declaration = declaration escaped($0) "\n"
	if (ends) {
		write_page()
		state = ""
	}
}
