# SPDX-License-Identifier: MIT
# Draws the times among lines of ROW, WHO, VALUE and UNIT as SVG bars, on a logarithmic scale.

function decade(ns) { return log(ns) / log(10) }
function x(decades) { return LEFT + (decades - low) * WIDTH / (high - low) }

function text(at_x, at_y, anchor, words) {
	gsub(/&/, "\\&amp;", words)
	gsub(/</, "\\&lt;", words)
	printf "<text x='%d' y='%d' text-anchor='%s'>%s</text>\n", at_x, at_y, anchor, words
}

BEGIN {
	LEFT = 340; WIDTH = 400; PITCH = 16; GAP = 6
	split("ns µs ms s", units, " ")
	NS["ns"] = 1; NS["µs"] = NS["us"] = 1e3; NS["ms"] = 1e6
}

$4 in NS && $3 * NS[$4] >= 1 {
	if (!bars[$1]++)
		rows[++row_count] = $1
	who[$1, bars[$1]] = $2
	size[$1, bars[$1]] = at = decade($3 * NS[$4])
	if (!bar_count++ || int(at) < low)
		low = int(at)
	if (int(at) >= high)
		high = int(at) + 1
}

END {
	bottom = 10 + bar_count * PITCH + row_count * GAP
	printf "<svg xmlns='http://www.w3.org/2000/svg' width='820' height='%d'", bottom + 24
	print " font-family='sans-serif' font-size='12'>\n<rect width='100%' height='100%' fill='white'/>"
	for (at = low; bar_count && at <= high; at++) {
		printf "<path d='M%d 5V%d' stroke='#ddd'/>\n", x(at), bottom
		text(x(at), bottom + 16, "middle", 10 ^ (at % 3) " " units[int(at / 3) + 1])
	}
	y = 10
	for (i = 1; i <= row_count; i++) {
		row = rows[i]
		text(LEFT - 8, y + 11, "end", row)
		for (j = 1; j <= bars[row]; j++) {
			printf "<rect x='%d' y='%d' width='%d' height='%d' fill='%s'/>\n", LEFT, y,
				x(size[row, j]) - LEFT, PITCH - 3,
				who[row, j] ~ /^klosure/ ? "#0072b2" : "#888888"
			text(x(size[row, j]) + 5, y + 11, "start", who[row, j])
			y += PITCH
		}
		y += GAP
	}
	print "</svg>"
}
