# SPDX-License-Identifier: MIT
# Reads what run_kselftest.sh printed, whose own exit status means nothing, and counts each
# program's TAP results. Prints what went wrong, and appends "PASSED FAILED SKIPPED" to the file
# `totals`.
#
# A program also fails if it exits badly, tests nothing or strays from its plan. A skip fails
# unless a pattern of the file `skips` matches "STAGE PART:PROGRAM NAME".

function fail(what) {
	printf "%sFAIL %s %s %s\n", notes, stage, program, what
	failed++
	program_failed = 1
}

function skip(name,    key, i) {
	key = stage " " program " " name
	for (i = 1; i <= pattern_count; i++) {
		if (key ~ patterns[i]) {
			print "SKIP " key
			skipped++
			return
		}
	}
	fail(name " (not in " skips ")")
}

BEGIN {
	while ((getline line < skips) > 0)
		if (line !~ /^(#|$)/)
			patterns[++pattern_count] = line
}

{ sub(/\r$/, "") }

/^1\.\.[0-9]+$/ {
	programs_planned += substr($0, 4)
	next
}

/^# selftests: / {
	if (open)
		fail("never ended")
	open = 1
	program = $3 $4
	plan = -1
	results = program_failed = note_count = 0
	notes = ""
	next
}

/^# 1\.\.[0-9]+/ {
	plan = substr($2, 4) + 0
	next
}

/^# (not )?ok [0-9]+/ {
	name = $0
	sub(/^# (not )?ok [0-9]+ ?/, "", name)
	results++
	if ($2 == "not" || name ~ /# X(FAIL|PASS)/)
		fail(name)
	else if (name ~ /# SKIP/)
		skip(name)
	else
		passed++
	notes = ""
	note_count = 0
	next
}

/^(not )?ok [0-9]+ selftests: / {
	programs_ended++
	open = 0
	if (/# SKIP/ && !results)
		skip("# SKIP")
	else if ($1 == "not" && !program_failed)
		fail(substr($0, index($0, "#")))
	else if (!results && !program_failed)
		fail("tested nothing")
	else if (results != plan && !program_failed)
		fail("gave " results " results, and its plan was " (plan < 0 ? "missing" : plan))
	notes = ""
	next
}

open && note_count++ < 60 { notes = notes "    " $0 "\n" }

END {
	if (open)
		fail("never ended")
	else if (!programs_ended || programs_ended != programs_planned)
		fail(programs_ended + 0 " of " programs_planned + 0 " programs ran")
	print passed + 0, failed + 0, skipped + 0 >> totals
}
