# SPDX-License-Identifier: MIT
# Writes one program of about `lines` lines twice: as `stem`.klo and as `stem`.c. Each function has
# a loop, branches, an array and a struct, and constants of its own.

function both(script, c) {
	print script > (stem ".klo")
	print c > (stem ".c")
}

function write_function(n,    a, b) {
	a = n % 13 + 2
	b = n * 7 % 101 + 1
	both("fn f" n "(seed: int, table: [int]) -> int {", "long f" n "(long seed, const long *table) {")
	both("var range = Range { low: " b ", high: seed % 97 };", "struct range range = { " b ", seed % 97 };")
	both("var weight = 0.5;", "double weight = 0.5;")
	both("for i in 0..seed % 5 + " a " {", "for (long i = 0; i < seed % 5 + " a "; i++) {")
	both("let item = table[(i + seed) % 8] * " a " + " n ";", "long item = table[(i + seed) % 8] * " a " + " n ";")
	both("if item % 3 == 0 && item > range.high {", "if (item % 3 == 0 && item > range.high) {")
	both("range.high = item - " b ";", "range.high = item - " b ";")
	both("} else if item % 7 < range.low {", "} else if (item % 7 < range.low) {")
	both("range.low = (range.low + item) % 1009;", "range.low = (range.low + item) % 1009;")
	both("} else {", "} else {")
	both("weight = weight * 0.25 + i as float;", "weight = weight * 0.25 + i;")
	both("}", "}")
	both("}", "}")
	both("var steps = 0;", "long steps = 0;")
	both("while range.high > " b " {", "while (range.high > " b ") {")
	both("range.high = range.high / " a "; steps += 1;", "range.high = range.high / " a "; steps += 1;")
	both("}", "}")
	both("(seed + range.low * 3 + steps + weight as int) % 1000003",
	     "return (seed + range.low * 3 + steps + (long)weight) % 1000003;")
	both("}", "}")
}

BEGIN {
	count = lines / 20
	both("struct Range { low: int, high: int }", "#include <stdio.h>\nstruct range { long low, high; };")
	for (n = 0; n < count; n++)
		write_function(n)
	both("let table = [3, 1, 4, 1, 5, 9, 2, 6];", "int main(int argc, char **argv) {\nlong table[] = { 3, 1, 4, 1, 5, 9, 2, 6 };")
	both("var seed = args().len();", "long seed = argc - 1;")
	for (n = 0; n < count; n++)
		both("seed = f" n "(seed, table);", "seed = f" n "(seed, table);")
	both("print(seed);", "printf(\"%ld\\n\", seed);\n}")
}
