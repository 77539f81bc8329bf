# SPDX-License-Identifier: MIT
# awk -v seed=N -v count=N: writes random plain structs to random.klo, and a C program to random.c.
#
# For each struct, C gives every scalar a value by its name. A script checks those and stores others,
# in an array's element and then in a copy, and C checks them in turn.

function pick(n) {
	return int(rand() * n)
}

# Adds the scalars of a field of struct s, whose type is t and whose paths start as given.
function add_scalars(s, t, path, c_path, lengths,    i, rest) {
	if (lengths != "") {
		rest = lengths
		sub(/^[0-9]+ /, "", rest)
		for (i = 0; i < lengths + 0; i++)
			add_scalars(s, t, path "[" i "]", c_path "[" i "]", rest)
	} else if (t in scalar_count) {
		for (i = 0; i < scalar_count[t]; i++)
			add_scalars(s, types[t, i], path paths[t, i], c_path c_paths[t, i], "")
	} else {
		i = scalar_count[s]++
		types[s, i] = t
		paths[s, i] = path
		c_paths[s, i] = c_path
	}
}

function declare(n,    s, f, fields, t, spelt, lengths, size, depth, name, text) {
	s = "S" n
	scalar_count[s] = 0
	for (fields = 1 + pick(6); f++ < fields;) {
		t = "S" pick(n)
		if (!n || pick(4) || scalar_count[t] > 8)
			t = scalars[1 + pick(scalar_kinds)]
		spelt = t
		lengths = ""
		for (depth = pick(4) ? 0 : 1 + pick(2); depth--;) {
			size = 1 + pick(3)
			spelt = "[" spelt "; " size "]"
			lengths = size " " lengths
		}
		name = f == 2 && !pick(3) ? "class" : "f" f
		text = text " " name ": " spelt ","
		add_scalars(s, t, "." name, "." name (name == "class" ? "_" : ""), lengths)
	}
	print (pick(6) ? "" : "align(" 2 ^ pick(9) ") ") "struct " s " {" text " }" >script
}

function literal(t, n) {
	if (t == "bool")
		return n % 2 ? "true" : "false"
	return (t ~ /^u/ ? "" : "-") (1 + n % 100)
}

function exercise(s,    i) {
	print "fn turn_" s "(given: " s ") -> [" s "] {\n    var xs = [given; 3];" >script
	print "\t{\n\t\tconst struct " s " *got;\n\t\tstruct " s " x;\n\n\t\tmemset(&x, 0xa5, sizeof(x));" >c
	for (i = 0; i < scalar_count[s]; i++) {
		print "\t\tx" c_paths[s, i] " = " literal(types[s, i], i) ";" >c
		print "    assert(given" paths[s, i] " == " literal(types[s, i], i) ");" >script
		print "    xs[1]" paths[s, i] " = " literal(types[s, i], i + 1) ";" >script
	}
	print "    [xs[2], xs[1]]\n}" >script
	print "\t\tgot = turn(\"turn_" s "\", RANDOM_TYPES \"fn(" s ") -> [" s "]\", &x, sizeof(x));" >c
	print "\t\tassert((uintptr_t)got % alignof(struct " s ") == 0);" >c
	for (i = 0; i < scalar_count[s]; i++)
		print "\t\tassert(got[0]" c_paths[s, i] " == " literal(types[s, i], i) " && got[1]" \
			c_paths[s, i] " == " literal(types[s, i], i + 1) ");" >c
	print "\t}" >c
}

BEGIN {
	srand(seed)
	script = "random.klo"
	c = "random.c"
	scalar_kinds = split("i8 u8 i16 u16 i32 u32 int u64 isize usize f32 float bool", scalars)
	print "#include \"turn.h\"\n#include \"random.h\"\n\nvoid turn_all(void)\n{" >c
	for (n = 0; n < count; n++) {
		declare(n)
		exercise("S" n)
	}
	print "}" >c
}
