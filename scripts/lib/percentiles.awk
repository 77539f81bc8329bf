# SPDX-License-Identifier: MIT
# Draws lines of WHO, NINES and NANOSECONDS as an SVG plot of latency against percentile.

function x(nines) { return 70 + nines * 120 }
function y(ns) { return 340 - (log(ns) / log(10) - 1.5) * 80 }

function text(at_x, at_y, attributes, words) {
	printf "<text x='%d' y='%d' %s>%s</text>\n", at_x, at_y, attributes, words
}

{
	if (!($1 in points))
		order[++count] = $1
	points[$1] = points[$1] sprintf("%d,%d ", x($2), y($3) < 10 ? 10 : y($3))
}

END {
	split("#000000 #0072b2 #56b4e9 #009e73 #d55e00 #cc79a7 #e69f00 #888888", colours, " ")
	print "<svg xmlns='http://www.w3.org/2000/svg' width='820' height='390'",
		"font-family='sans-serif' font-size='13'>\n<rect width='820' height='390' fill='white'/>"
	for (i = split("100 ns,1 µs,10 µs,100 µs", labels, ","); i > 0; i--) {
		printf "<path d='M%d %dH%d' stroke='#ddd'/>\n", x(0), y(10 ^ (i + 1)), x(4)
		text(x(0) - 8, y(10 ^ (i + 1)) + 4, "text-anchor='end'", labels[i])
	}
	for (i = split("min p90 p99 p99.9 p99.99", labels, " "); i > 0; i--) {
		printf "<path d='M%d 10V340' stroke='#ddd'/>\n", x(i - 1)
		text(x(i - 1), 358, "text-anchor='middle'", labels[i])
	}
	text(x(2), 380, "text-anchor='middle'", "round trip between two processes, by percentile")
	for (i = 1; i <= count; i++) {
		printf "<polyline points='%s' fill='none' stroke='%s' stroke-width='2'/>\n",
			points[order[i]], colours[i]
		text(x(4) + 20, 20 + 22 * i, "fill='" colours[i] "'", order[i])
	}
	print "</svg>"
}
