# SPDX-License-Identifier: MIT
# The table of scripts/bench-passes, from lines of: program, pass, user seconds, system seconds.
# The kernel splits the two by sampling, so only their sum is exact.

!($1 in is_program) { is_program[$1] = 1; programs[++program_count] = $1 }
!($2 in is_pass) && $2 != "(all)" { is_pass[$2] = 1; passes[++pass_count] = $2 }
!runs[$1, $2]++ || $3 + $4 < least[$1, $2] { least[$1, $2] = $3 + $4 }

function percent(ratio) {
	return sprintf("%+.1f%%", 100 * (ratio - 1))
}

# A program that ran only once has the same code without the pass, and counts as no change.
function row(pass,    i, ratio, changed, sum, most, fewest, loser, winner) {
	for (i = 1; i <= program_count; i++) {
		if (runs[programs[i], pass] < 2)
			continue
		ratio = least[programs[i], pass] / least[programs[i], "(all)"]
		sum += log(ratio)
		if (!changed++ || ratio > most) { most = ratio; loser = programs[i] }
		if (changed == 1 || ratio < fewest) { fewest = ratio; winner = programs[i] }
	}
	if (!changed)
		printf "| %s | 0 | | | |\n", pass
	else
		printf "| %s | %d | %s | %s %s | %s %s |\n", pass, changed,
			percent(exp(sum / program_count)), percent(most), loser, percent(fewest), winner
}

END {
	print "| Without | Programs changed | Time, geometric mean of all " program_count " | Most | Least |"
	print "|---|--:|--:|---|---|"
	for (p = 1; p <= pass_count; p++)
		row(passes[p])
}
