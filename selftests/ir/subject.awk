# SPDX-License-Identifier: MIT
# Reads listings of IR, and prints the hot instructions in the last listing of the function
# "subject". An operand is shown as the operation that defines it, so "v3: int = xor v1, v2" may
# become "xor phi, load". With part=loop or part=entry, it prints only those in a hot loop, or only
# those in the first block.

/^fn / {
	is_subject = $2 ~ /(^|::)subject$/ && NF == 2
	if (is_subject) {
		lines = blocks = 0
		split("", first_line)
		split("", in_loop)
		split("", defined_by)
	}
	next
}

!is_subject { next }

/^b[0-9]+:/ {
	is_cold = $2 == "cold"
	blocks++
	if (!is_cold)
		first_line[substr($1, 1, length($1) - 1)] = lines + 1
}

/^\t/ && !is_cold {
	sub(/  ; .*/, "")
	start = $3 == "=" ? 4 : 1
	text = $start
	lines++
	for (i = start + 1; i <= NF; i++) {
		word = $i
		comma = sub(/,$/, "", word) ? "," : ""
		text = text " " (word in defined_by ? defined_by[word] : word) comma
		# A jump to an earlier block closes a loop.
		if (word in first_line)
			for (line = first_line[word]; line <= lines; line++)
				in_loop[line] = 1
	}
	if (start == 4)
		defined_by[substr($1, 1, length($1) - 1)] = $4
	listing[lines] = text
	in_entry[lines] = blocks == 1
}

END {
	for (line = 1; line <= lines; line++)
		if (part == "loop" ? line in in_loop : part != "entry" || in_entry[line])
			print listing[line]
}
