// SPDX-License-Identifier: MIT
/* Recognises other languages' syntax where parsing has failed, to say what to write instead. */
#include <string.h>

#include "front/parse/parser.h"

/*
 * Each pattern is tokens with spaces between. `@` stands before the one at which parsing failed, and
 * `$` for any name. The first row that matches counts.
 */
static const struct idiom {
	const char *pattern, *help;
} idioms[] = {
	/* Rust */
	{ ": impl @ $",
	  "a function's type is written `fn(A) -> R`; for any other, use a type parameter" },
	{ "impl @ $",
	  "any function is a method of its first parameter: write `fn name(inout p: T)`" },
	{ "trait @ $", "there are no traits: use a struct of closures, or a generic function" },
	{ "use @ $", "write `import \"path.klo\";`" },
	{ "mod @ $", "a module is a file: write `import \"path.klo\" as name;`" },
	{ "static @ $", "there are no globals: use a `const`, or capture a `var` in a closure" },
	{ "pub ( $ ) @", "write `pub` alone" },
	{ "( @ & self", "a method is a function of its first parameter: `fn name(p: T)`" },
	{ "( @ & mut self",
	  "a method is a function of its first parameter: `fn name(inout p: T)`" },
	{ "( self @", "a method is a function of its first parameter: `fn name(self: T)`" },
	{ "@ where", "no bound is needed: a generic body is checked for each use" },
	{ "dyn @ $",
	  "a function's type is written `fn(A) -> R`; for a choice of types, use an `enum`" },
	{ "-> @ !", "a function that never returns needs no result type" },
	{ "let $ @ (",
	  "take a variant apart with `match` or `if let`, and a nullable with `x ?? fallback`" },
	{ "let $ @ {", "a struct has no pattern: read its fields, as in `p.x`" },
	{ "let @ [", "an array has no pattern: index it" },
	{ "$ @ { $ }",
	  "a struct has no pattern: bind it to a name, and test its fields in a guard" },
	{ "$ @ else {", "write `let v = x ?? { return; };`" },
	{ "$ :: $ @ ::", "built-ins need no path, and a module's item is `name::item`" },
	{ "b @ '", "there are no byte characters: write `'a' as u8`" },
	{ "r @ \"", "there are no raw strings: write `\\\\` for each backslash" },
	{ "{ $ @ =",
	  "a variant has no number of its own, but `as int` gives its place; a field is `name: type`" },
	{ "vec ! [ 0 @", "write an array as `[1, 2]` or `[value; count]`" },
	{ "vec ! [ $ @", "write an array as `[1, 2]` or `[value; count]`" },
	{ "vec ! [ \" @", "write an array as `[1, 2]` or `[value; count]`" },
	{ "vec ! [ @ ]", "write an array as `[]`, and give its variable a type" },
	{ "$ < $ @ , $ >", "type arguments are inferred; give the variable a type instead" },
	{ "@ *", "there are no pointers; an `inout` parameter is used like a variable" },
	/* Go */
	{ "for $ , $ @ : =", "write `for i, x in array` or `for k, v in map`" },
	{ "@ : =", "declare it with `let name = value;`, or with `var` if it changes" },
	{ "@ < -", "receive with `c.recv()`" },
	{ "go @", "start a task with `spawn(|| work())`" },
	{ "defer @",
	  "there is no `defer`: use `try { } catch e { }`; a `lock` block ends by itself" },
	{ "package @ $",
	  "a file needs no heading; another one imports it with `import \"path.klo\";`" },
	{ "func @", "a function starts with `fn`" },
	{ "interface @ $",
	  "there are no interfaces: use a struct of closures, or a generic function" },
	{ "switch @ $", "use `match`" },
	{ "[ ] @ $", "an array's type is written `[T]`, and its value `[1, 2]` or `[0; n]`" },
	{ "[ @ ] $", "an array's type is written `[T]`" },
	{ "map @ [", "a map's type is written `map<K, V>`" },
	{ "var $ @ $", "a type follows a colon: `var name: int = 0;`" },
	{ "let $ @ ,", "declare several with a tuple: `let (a, b) = (1, 2);`" },
	{ "var $ @ ,", "declare several with a tuple: `var (a, b) = (1, 2);`" },
	{ "$ @ , $ =", "assign to one place at a time; `let (a, b) = (b, a);` declares two" },
	{ "$ @ , $ : =", "declare several with a tuple: `let (a, b) = (1, 2);`" },
	{ "return $ @ ,", "give several values as a tuple: `return (a, b);`" },
	{ "return 0 @ ,", "give several values as a tuple: `return (a, b);`" },
	{ ") @ $ {", "the result's type follows `->`" },
	{ "[ 0 @ :", "take a part with `.slice(from, to)`" },
	{ "[ $ @ :", "take a part with `.slice(from, to)`; a map's type is written `map<K, V>`" },
	{ "[ @ :", "take a part with `.slice(from, to)`" },
	{ "case < - $ @", "an arm is `let m = c.recv() => ...`" },
	{ "+ @ +", "there is no `++`; write `+= 1`" },
	{ "- - @", "there is no `--`; write `-= 1`" },
	{ "& @ ^", "write `a & !b`" },
	/* Others */
	{ "{ \" @ :", "a map has no literal: start from `map()`, and write `m[key] = value`" },
	{ "class @ $", "declare a `struct`" },
	{ "function @ $", "a function starts with `fn`" },
	{ "def @ $", "a function starts with `fn`" },
	{ "elif @ $", "write `else if`" },
	{ "throw @ $", "raise an error with `fail(message)`" },
	{ "int @ $", "a variable is declared as `let name: int = value;`" },
};

/* A word of one character that is a quote or a 0 stands for any literal of that kind. */
static bool is_word(const struct parser *parser, const struct token *token, const char *word,
		    size_t length)
{
	static const u8 kinds[] = {
		['$'] = TOKEN_NAME, ['\''] = TOKEN_CHAR, ['"'] = TOKEN_STRING, ['0'] = TOKEN_INTEGER
	};

	if (length == 1 && (u8)*word < ARRAY_SIZE(kinds) && kinds[(u8)*word])
		return token->kind == kinds[(u8)*word];
	return token->span.end - token->span.start == length &&
	       !memcmp(parser->source->text + (token->span.start - parser->source->start), word,
		       length);
}

static bool matches(const struct parser *parser, const char *pattern)
{
	const struct token *token = parser->token;

	for (const char *at = pattern; *at != '@'; at++) {
		if (*at == ' ' && token == parser->first)
			return false;
		token -= *at == ' ';
	}
	for (size_t length; *pattern; pattern += length + !!pattern[length]) {
		length = strcspn(pattern, " ");
		if (*pattern != '@' &&
		    (token->kind == TOKEN_END || !is_word(parser, token++, pattern, length)))
			return false;
	}
	return true;
}

const char *help_for_idiom(const struct parser *parser)
{
	for (size_t i = 0; i < ARRAY_SIZE(idioms); i++)
		if (matches(parser, idioms[i].pattern))
			return idioms[i].help;
	return NULL;
}
