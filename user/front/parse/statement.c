// SPDX-License-Identifier: MIT
/* The grammar of files, blocks and declarations, and where parsing resumes after an error. */
#include "front/parse/parser.h"
#include "front/tree.h"

static void end_statement(struct parser *parser)
{
	struct span after = { parser->previous->span.end, parser->previous->span.end };

	if (parser_accept(parser, TOKEN_SEMICOLON) || parser_at(parser, TOKEN_END) ||
	    parser_at(parser, TOKEN_CLOSE_BRACE) || parser->previous->kind == TOKEN_CLOSE_BRACE)
		return;
	if (parser_at(parser, TOKEN_RANGE) || parser_at(parser, TOKEN_RANGE_EQUAL)) {
		parser_expected(parser, "`;`", "a range can only stand in a `for` or a pattern");
	} else if (!parser->token->starts_line) {
		parser_expected(parser, "`;`", NULL);
	} else {
		/* The meaning is plain, so the program can still be checked. */
		report_at(parser->compiler, after, "expected `;` at the end of the statement");
		report_help(parser->compiler, "add `;` here");
	}
}

/* What a `let` or a parameter declares. */
static void parse_declared(struct parser *parser, struct syntax *syntax, const char *what)
{
	if (syntax->kind != SYNTAX_LET || syntax->token == TOKEN_INOUT ||
	    !parser_at(parser, TOKEN_OPEN_PAREN)) {
		parser_expect_name(parser, syntax, what);
		return;
	}
	syntax->right = parse_binder(parser);
	syntax->position = syntax->right->position;
	syntax->name = intern_string(parser->compiler, "_");
}

static struct syntax *parse_let(struct parser *parser, enum syntax_kind kind)
{
	struct syntax *syntax = syntax_begin(parser, kind);

	parser_advance(parser);
	if (parser_at_word(parser, "mut") && parser_peek(parser, 1) == TOKEN_NAME) {
		report_at(parser->compiler, parser_advance(parser)->span, "there is no `let mut`");
		report_help(parser->compiler, "declare a variable that changes with `var`");
		syntax->token = TOKEN_VAR;
	}
	parse_declared(parser, syntax, "a name");
	if (parser_accept(parser, TOKEN_COLON))
		syntax->type = parse_type(parser);
	if (kind == SYNTAX_SHARED && parser_accept(parser, TOKEN_AS))
		syntax->right = parse_before_assign(parser);
	if (!parser_accept(parser, TOKEN_ASSIGN))
		parser_expected(parser, "`=`",
				"a variable gets its first value where it is declared");
	syntax->left = parse_held(parser, syntax->name, IN_STATEMENT);
	syntax_end(parser, syntax);
	end_statement(parser);
	return syntax;
}

static struct syntax *parse_parameter(struct parser *parser, bool needs_type)
{
	struct syntax *parameter = syntax_begin(parser, SYNTAX_LET);

	if (parser_at(parser, TOKEN_VAR) ||
	    (parser_at_word(parser, "mut") && parser_peek(parser, 1) == TOKEN_NAME))
		parser_expected(
			parser, "a parameter",
			"parameters are constant: copy it with `var x = x;`, or make it `inout`");
	parser_accept(parser, TOKEN_INOUT);
	parse_declared(parser, parameter, "a parameter");
	if (parser_accept(parser, TOKEN_COLON))
		parameter->type = parse_type(parser);
	else if (needs_type)
		parser_expected(parser, "`:` and the parameter's type", "write it as `name: type`");
	return syntax_end(parser, parameter);
}

/* An extern's parameters need no names. */
static struct syntax *parse_extern_parameter(struct parser *parser)
{
	struct syntax *parameter;

	if (parser_peek(parser, 1) == TOKEN_COLON)
		return parse_parameter(parser, true);
	parameter = syntax_begin(parser, SYNTAX_LET);
	parameter->name = intern_string(parser->compiler, "_");
	parameter->type = parse_type(parser);
	return syntax_end(parser, parameter);
}

static struct syntax *begin_function(struct parser *parser, enum syntax_kind kind)
{
	struct syntax *syntax = syntax_begin(parser, kind);

	syntax->function = arena_new(&parser->compiler->syntax, struct syntax_function);
	syntax->function->is_async = parser_accept(parser, TOKEN_ASYNC);
	return syntax;
}

/* Goes on from the last call, so @position is no earlier than that one's. */
static u32 line_at(struct parser *parser, u32 position)
{
	for (; parser->source->start + parser->counted < position; parser->counted++)
		parser->line += parser->source->text[parser->counted] == '\n';
	return parser->line;
}

struct syntax *parse_held(struct parser *parser, struct name *holder, enum parse_context context)
{
	struct syntax *value = parse_expression(parser, context);

	if (value->kind == SYNTAX_CLOSURE)
		value->function->holder = holder;
	return value;
}

struct syntax *parse_closure(struct parser *parser)
{
	struct syntax *syntax = begin_function(parser, SYNTAX_CLOSURE);
	struct syntax_function *function = syntax->function;

	function->line = line_at(parser, syntax->position);
	if (!parser_accept(parser, TOKEN_OR)) {
		if (!parser_accept(parser, TOKEN_BAR))
			parser_expected(parser, "`fn` or a closure", "write `async || { ... }`");
		while (parser_list_continues(parser, function->parameters.count, TOKEN_BAR))
			syntax_append(parser, &function->parameters,
				      parse_parameter(parser, false));
	}
	function->span = syntax_end(parser, syntax)->span;
	if (parser_accept(parser, TOKEN_ARROW)) {
		function->result = parse_type(parser);
		function->body = parse_block(parser);
	} else {
		function->body = parse_expression(parser, parser->context);
	}
	return syntax_end(parser, syntax);
}

static void parse_type_parameters(struct parser *parser, syntax_list *list)
{
	while (parser_list_continues(parser, list->count, TOKEN_GREATER)) {
		struct syntax *name = syntax_begin(parser, SYNTAX_NAMED_TYPE);

		parser_expect_name(parser, name, "a type parameter");
		if (parser_at(parser, TOKEN_COLON))
			parser_expected(
				parser, "`,` or `>`",
				"no bound is needed: a generic body is checked for each use");
		syntax_append(parser, list, name);
	}
}

static struct syntax *parse_function(struct parser *parser)
{
	struct syntax *syntax = begin_function(parser, SYNTAX_FUNCTION);
	struct syntax_function *function = syntax->function;
	bool is_extern = parser_accept(parser, TOKEN_EXTERN);
	struct syntax name;

	parser_expect(parser, TOKEN_FN);
	parser_expect_name(parser, &name, "the function's name");
	function->name = name.name;
	function->span = syntax_name_span(&name);
	if (!is_extern && parser_accept(parser, TOKEN_LESS))
		parse_type_parameters(parser, &function->type_parameters);
	parser_expect(parser, TOKEN_OPEN_PAREN);
	while (parser_list_continues(parser, function->parameters.count, TOKEN_CLOSE_PAREN))
		syntax_append(parser, &function->parameters,
			      is_extern ? parse_extern_parameter(parser) :
					  parse_parameter(parser, true));
	if (parser_at(parser, TOKEN_COLON))
		parser_expected(parser, "`->` or `{`", "the result's type follows `->`");
	if (parser_accept(parser, TOKEN_ARROW))
		function->result = parse_type(parser);
	if (is_extern)
		end_statement(parser);
	else
		function->body = parse_block(parser);
	return syntax_end(parser, syntax);
}

static struct syntax *parse_test(struct parser *parser)
{
	struct syntax *syntax = begin_function(parser, SYNTAX_FUNCTION);
	struct syntax_function *function = syntax->function;
	struct compiler *compiler = parser->compiler;
	const struct token *name;

	if (parser->depth) {
		parser_fail(parser, parser->token->span, "a `test` cannot stand in a block",
			    "move it to the top level");
		return syntax;
	}
	parser_advance(parser);
	name = parser_advance(parser);
	function->is_test = true;
	function->span = name->span;
	function->name = intern_string(
		compiler, arena_printf(&compiler->tokens, TREE_TEST_PREFIX "%s", name->name->text));
	function->body = parse_block(parser);
	return syntax_end(parser, syntax);
}

static void parse_field(struct parser *parser, struct syntax *member)
{
	if (parser_at_word(parser, "pub") && parser_peek(parser, 1) == TOKEN_NAME)
		parser_expected(parser, "a field's name",
				"fields are as public as their struct: leave `pub` out");
	parser_expect_name(parser, member, "a field's name");
	parser_expect(parser, TOKEN_COLON);
	member->type = parse_type(parser);
	if (parser_accept(parser, TOKEN_ASSIGN))
		member->left = parse_held(parser, member->name, IN_BRACKETS);
}

static void parse_variant(struct parser *parser, struct syntax *member)
{
	parser_expect_name(parser, member, "a variant's name");
	if (parser_at(parser, TOKEN_OPEN_BRACE))
		parser_expected(parser, "`(`, `,` or `}`",
				"a variant's fields have no names: write `Name(int, str)`");
	if (parser_accept(parser, TOKEN_OPEN_PAREN))
		while (parser_list_continues(parser, member->list.count, TOKEN_CLOSE_PAREN))
			syntax_append(parser, &member->list, parse_type(parser));
}

static struct syntax *parse_type_head(struct parser *parser, enum syntax_kind kind)
{
	struct syntax *item = syntax_begin(parser, kind);

	parser_advance(parser);
	parser_expect_name(parser, item, "the type's name");
	if (parser_accept(parser, TOKEN_LESS)) {
		item->left = syntax_begin(parser, SYNTAX_TUPLE_TYPE);
		parse_type_parameters(parser, &item->left->list);
		syntax_end(parser, item->left);
	}
	return item;
}

static struct syntax *parse_alias(struct parser *parser)
{
	struct syntax *item = parse_type_head(parser, SYNTAX_ALIAS_ITEM);

	if (!parser_accept(parser, TOKEN_ASSIGN))
		parser_expected(parser, "`=`",
				"write `type Id = int;`, or `struct Name { field: int }`");
	item->type = parse_type(parser);
	syntax_end(parser, item);
	end_statement(parser);
	return item;
}

static struct syntax *parse_type_item(struct parser *parser, enum syntax_kind kind,
				      void (*parse_member)(struct parser *, struct syntax *))
{
	struct syntax *item = parse_type_head(parser, kind);

	if (parser_at(parser, TOKEN_OPEN_PAREN))
		parser_expected(parser, "`{`",
				"name the fields, or use a tuple: `type Name = (int, str);`");
	parser_expect(parser, TOKEN_OPEN_BRACE);
	while (parser_list_continues(parser, item->list.count, TOKEN_CLOSE_BRACE)) {
		struct syntax *member = syntax_begin(parser, SYNTAX_MEMBER);

		parse_member(parser, member);
		syntax_append(parser, &item->list, syntax_end(parser, member));
	}
	return syntax_end(parser, item);
}

static void parse_import(struct parser *parser)
{
	struct syntax *import;

	if (parser->depth)
		parser_fail(parser, parser->token->span, "an `import` cannot stand in a block",
			    "move it to the top level");
	parser_advance(parser);
	if (!parser_at(parser, TOKEN_STRING)) {
		parser_expected(parser, "a path in quotes", "write `import \"path.klo\";`");
		return;
	}
	import = parse_literal(parser);
	import->kind = SYNTAX_IMPORT;
	if (parser_accept(parser, TOKEN_AS)) {
		import->left = syntax_begin(parser, SYNTAX_NAME);
		parser_expect_name(parser, import->left, "a name for the module");
	}
	syntax_append(parser, &parser->file.imports, import);
	end_statement(parser);
}

/* Words such as `shared` are no keywords: only what follows on their line makes them so. */
static bool at_word_before(const struct parser *parser, const char *word, enum token_kind next)
{
	return parser_peek(parser, 1) == next && !parser->token[1].starts_line &&
	       parser_at_word(parser, word);
}

static bool at_aligned_struct(const struct parser *parser)
{
	return at_word_before(parser, "align", TOKEN_OPEN_PAREN) &&
	       parser_peek(parser, 2) != TOKEN_END && parser_peek(parser, 3) == TOKEN_CLOSE_PAREN &&
	       parser_peek(parser, 4) == TOKEN_STRUCT;
}

static struct syntax *parse_aligned_struct(struct parser *parser)
{
	const u32 start = parser_advance(parser)->span.start;
	struct syntax *alignment, *item;

	parser_advance(parser);
	alignment = parse_expression(parser, IN_BRACKETS);
	parser_expect(parser, TOKEN_CLOSE_PAREN);
	item = parse_type_item(parser, SYNTAX_STRUCT_ITEM, parse_field);
	item->right = alignment;
	item->span.start = start;
	return item;
}

static struct syntax *parse_declaration(struct parser *parser)
{
	if (at_aligned_struct(parser))
		return parse_aligned_struct(parser);
	if (at_word_before(parser, "shared", TOKEN_LET) ||
	    at_word_before(parser, "shared", TOKEN_VAR)) {
		parser_advance(parser);
		return parse_let(parser, SYNTAX_SHARED);
	}
	if (at_word_before(parser, "type", TOKEN_NAME))
		return parse_alias(parser);
	if (at_word_before(parser, "test", TOKEN_STRING))
		return parse_test(parser);
	switch (parser->token->kind) {
	case TOKEN_LET:
	case TOKEN_VAR:
		return parse_let(parser, SYNTAX_LET);
	case TOKEN_CONST:
		return parse_let(parser, SYNTAX_CONST);
	case TOKEN_ASYNC:
		return parser_peek(parser, 1) == TOKEN_FN ? parse_function(parser) : NULL;
	case TOKEN_FN:
	case TOKEN_EXTERN:
		return parse_function(parser);
	case TOKEN_STRUCT:
		return parse_type_item(parser, SYNTAX_STRUCT_ITEM, parse_field);
	case TOKEN_ENUM:
		return parse_type_item(parser, SYNTAX_ENUM_ITEM, parse_variant);
	default:
		return NULL;
	}
}

/* Types are items wherever they stand, since a run knows them by name. */
static bool is_item(const struct parser *parser, const struct syntax *declaration)
{
	return syntax_declares_type(declaration) ||
	       ((declaration->kind == SYNTAX_FUNCTION || declaration->kind == SYNTAX_CONST) &&
		!parser->depth);
}

static bool at_public(const struct parser *parser)
{
	const enum token_kind next = parser_peek(parser, 1);

	return (next == TOKEN_NAME || (token_has(next, TOKEN_IS_KEYWORD) && next != TOKEN_AS)) &&
	       at_word_before(parser, "pub", next);
}

static void parse_public(struct parser *parser)
{
	const struct span span = parser_advance(parser)->span;
	struct syntax *item = parse_declaration(parser);

	if (!item || !is_item(parser, item)) {
		parser_fail(parser, span, "only an item of a file can be `pub`",
			    "those are its types, and each `fn` and `const` at its top level");
		return;
	}
	item->is_public = true;
	item->span.start = span.start;
	syntax_append(parser, &parser->file.items, item);
}

static void parse_statement(struct parser *parser, struct syntax *block)
{
	struct syntax *syntax;

	if (parser_accept(parser, TOKEN_SEMICOLON))
		return;
	if (parser_at(parser, TOKEN_IMPORT)) {
		parse_import(parser);
		return;
	}
	if (at_public(parser)) {
		parse_public(parser);
		return;
	}
	syntax = parse_declaration(parser);
	if (syntax) {
		syntax_append(parser, is_item(parser, syntax) ? &parser->file.items : &block->list,
			      syntax);
		return;
	}
	syntax = parse_leading_expression(parser);
	if (parser_at(parser, TOKEN_CLOSE_BRACE)) {
		block->right = syntax;
		block->flexibility = syntax->flexibility;
		return;
	}
	syntax_append(parser, &block->list, syntax);
	end_statement(parser);
}

static bool starts_statement(const struct token *token)
{
	switch (token->kind) {
	case TOKEN_LET:
	case TOKEN_VAR:
	case TOKEN_CONST:
	case TOKEN_FN:
	case TOKEN_STRUCT:
	case TOKEN_ENUM:
	case TOKEN_FOR:
	case TOKEN_WHILE:
		return token->starts_line;
	default:
		return false;
	}
}

/* Skips the statement that began at @token and has failed. An error at the very end stays. */
static void resume(struct parser *parser, struct token *token)
{
	const struct token *first = token, *failed_at = parser->failed_at;
	u32 braces = 0, brackets = 0;

	for (; token->kind != TOKEN_END; token++) {
		if (!braces && token >= failed_at && token > first &&
		    (token->kind == TOKEN_CLOSE_BRACE || starts_statement(token) ||
		     (token > failed_at && !brackets && token[-1].kind == TOKEN_SEMICOLON &&
		      first->kind != TOKEN_FOR) ||
		     (token > failed_at && token[-1].kind == TOKEN_CLOSE_BRACE &&
		      token->starts_line && token->kind == TOKEN_NAME))) {
			parser->failed_at = NULL;
			parser->token = token;
			parser->previous = token - 1;
			return;
		}
		braces += token->kind == TOKEN_OPEN_BRACE;
		braces -= token->kind == TOKEN_CLOSE_BRACE && braces;
		brackets += token->kind == TOKEN_OPEN_BRACKET;
		brackets -= token->kind == TOKEN_CLOSE_BRACKET && brackets;
	}
}

static void parse_statements(struct parser *parser, struct syntax *block)
{
	while (!parser_at(parser, TOKEN_CLOSE_BRACE) && !parser_at(parser, TOKEN_END)) {
		struct token *first = parser->token;

		parse_statement(parser, block);
		if (parser->failed_at)
			resume(parser, first);
	}
}

struct syntax *parse_block(struct parser *parser)
{
	struct syntax *block = syntax_begin(parser, SYNTAX_BLOCK);
	enum parse_context outer = parser->context;

	if (!parser_accept(parser, TOKEN_OPEN_BRACE)) {
		parser_expected(parser, "`{`", "a body always takes braces");
		return block;
	}
	parser_descend(parser);
	parser->context = IN_STATEMENT;
	parse_statements(parser, block);
	if (!parser_accept(parser, TOKEN_CLOSE_BRACE))
		parser_fail(parser, block->span, "this `{` is never closed", "add the missing `}`");
	parser->context = outer;
	parser->depth--;
	return syntax_end(parser, block);
}

static void parse_top_level(struct parser *parser)
{
	struct compiler *compiler = parser->compiler;

	for (;;) {
		parse_statements(parser, parser->file.statements);
		if (parser_at(parser, TOKEN_END))
			return;
		if (!compiler->is_garbled) {
			report_at(compiler, parser->token->span, "this `}` closes nothing");
			report_help(compiler, "remove it, or add the missing `{`");
		}
		compiler->is_garbled = true;
		parser_advance(parser);
	}
}

struct syntax_file parse_file(struct compiler *compiler, struct source_file *file)
{
	struct parser parser = {
		.compiler = compiler, .context = IN_STATEMENT, .source = file, .line = 1
	};
	u32 errors = compiler->errors.count;

	parser.token = lex_file(compiler, file);
	parser.first = parser.previous = parser.token;
	parser.file.source = file;
	parser.end.span = (struct span){ file->start, file->start };
	parser.file.statements = syntax_begin(&parser, SYNTAX_BLOCK);
	if (compiler->errors.count > errors)
		compiler->is_garbled = true;
	else
		parse_top_level(&parser);
	arena_free(&compiler->tokens);
	return parser.file;
}
