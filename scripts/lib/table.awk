# SPDX-License-Identifier: MIT
# Turns lines of ROW, WHO, VALUE and UNIT into a Markdown table called `title`. A WHO that starts
# with "klosure" is ours and the others are its peers; each ratio is the peer's value over ours.
# With `means` set, geometric means follow: for each peer, and for the best of the engines in `fastest_of`.

function shown(value) {
	return sprintf(value >= 100 ? "%.0f" : value >= 10 ? "%.1f" : "%.2f", value)
}

function add_to_mean(peer, ratio) {
	if (!(peer in logs))
		mean_order[++mean_count] = peer
	logs[peer] += log(ratio)
	if (!terms[peer]++ || ratio < worst[peer])
		worst[peer] = ratio
	return ratio
}

function print_line(row, ours,    i, peer, peers, best) {
	for (i = 1; i <= who_count[row]; i++) {
		peer = who[row, i]
		if (peer ~ /^klosure/)
			continue
		peers = peers (peers == "" ? "" : "; ") peer " " shown(value[row, peer])
		if (value[row, ours] > 0 && value[row, peer] > 0)
			peers = peers " (" shown(add_to_mean(peer, value[row, peer] / value[row, ours])) "×)"
		if (index(" " fastest_of " ", " " peer " ") && (!best || value[row, peer] < best))
			best = value[row, peer]
	}
	if (best)
		add_to_mean("the fastest script engine", best / value[row, ours])
	printf "| %s%s | %s %s | %s |\n", row, substr(ours, length("klosure") + 1),
		shown(value[row, ours]), unit[row], peers
}

NF != 4 {
	print "not a figure: " $0 > "/dev/stderr"
	next
}

{
	if (!($1 in who_count))
		rows[++row_count] = $1
	who[$1, ++who_count[$1]] = $2
	value[$1, $2] = $3 + 0
	unit[$1] = $4
}

END {
	printf "\n### %s\n\n| Work | Klosure | Peers (times Klosure's figure) |\n|---|---|---|\n", title
	for (r = 1; r <= row_count; r++)
		for (w = 1; w <= who_count[rows[r]]; w++)
			if (who[rows[r], w] ~ /^klosure/)
				print_line(rows[r], who[rows[r], w])
	for (m = 1; means && row_count > 1 && m <= mean_count; m++) {
		peer = mean_order[m]
		printf "| **geometric mean** | | %s **%s×**, lowest %s× |\n", peer,
			shown(exp(logs[peer] / terms[peer])), shown(worst[peer])
	}
}
