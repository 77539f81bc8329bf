// SPDX-License-Identifier: MIT
/*
 * One process broadcasts quotes. Three strategy processes trade on them against a shared risk
 * closure, which is replaced while they run.
 *
 *	cc market_feed.c $(pkg-config --cflags --libs klosure)
 */
#include <inttypes.h>
#include <string.h>

#include "example.h"

#define STRATEGIES 3
#define QUOTES 20000
#define QUOTE "struct Quote { symbol: int, price: int } "

/* The book is a captured variable, so a fill is all or nothing, also under kill -9. */
static const char desk[] = "struct Book { position: int, cash: int }\n"
			   "var book = Book { position: 0, cash: 0 };\n"
			   "publish(\"position\", || book.position);\n"
			   "publish(\"fill\", |qty: int, price: int, limit: int| -> bool {\n"
			   "    lock book {\n"
			   "        if abs(book.position + qty) > limit { return false; }\n"
			   "        book.position += qty;\n"
			   "        book.cash -= qty * price;\n"
			   "    }\n"
			   "    true\n"
			   "});\n";

static const char strict_rule[] =
	"let fill: fn(int, int, int) -> bool = lookup(\"fill\");\n"
	"publish(\"risk\", |qty: int, price: int| fill(qty, price, 100));\n";

static const char generous_rule[] =
	"let fill: fn(int, int, int) -> bool = lookup(\"fill\");\n"
	"publish(\"risk\", |qty: int, price: int| price < 1050 && fill(qty, price, 1000));\n";

static void run_script(const char *name, const char *source)
{
	struct klo_script *script;
	struct klo_module *module;

	if (klo_compile(name, source, strlen(source), &script))
		errx(1, "%s", klo_error_message(NULL));
	must(klo_load(task, script, &module));
	if (must(klo_main(task, module)))
		errx(1, "%s failed", name);
	klo_module_release(task, module);
	klo_script_free(script);
}

/* Buys one of its own symbol at every quote, if the rule of the moment lets it. */
static void strategy(int own_symbol)
{
	const struct klo_type *rule_type = klo_type_from(task, "fn(int, int) -> bool");
	struct klo_value reports = must_find("reports", "chan<int>");
	struct klo_value feed, quote, symbol, rule, filled, order[2] = { klo_int(1) };
	int64_t bought = 0;
	int status;

	must(klo_subscribe(task, must_find("quotes", QUOTE "broadcast<Quote>"), &feed));
	must(klo_send(task, reports, klo_int(0), KLO_FOREVER));
	while ((status = klo_recv(task, feed, &quote, KLO_FOREVER)) != -EPIPE) {
		must(status);
		must(klo_get(task, quote, klo_str("symbol"), &symbol));
		must(klo_get(task, quote, klo_str("price"), &order[1]));
		klo_release(task, quote);
		if (klo_as_int(symbol) != own_symbol)
			continue;
		must(klo_lookup(task, "risk", rule_type, &rule));
		must(klo_call(task, rule, order, 2, &filled));
		klo_release(task, rule);
		bought += klo_as_int(filled);
	}
	klo_release(task, feed);
	must(klo_send(task, reports, klo_int(bought), KLO_FOREVER));
}

static void send_quotes(struct klo_value quotes)
{
	const struct klo_type *type = klo_type_from(task, QUOTE);

	for (int i = 0; i < QUOTES; i++) {
		struct klo_value quote,
			fields[] = { klo_int(i % STRATEGIES), klo_int(1000 + i % 97) };

		must(klo_record_new(task, type, 0, fields, 2, &quote));
		must(klo_send(task, quotes, quote, KLO_FOREVER));
	}
}

static int64_t sum_reports(struct klo_value reports)
{
	struct klo_value report;
	int64_t sum = 0;

	for (int i = 0; i < STRATEGIES; i++) {
		must(klo_recv(task, reports, &report, KLO_FOREVER));
		sum += klo_as_int(report);
	}
	return sum;
}

static int64_t position(void)
{
	struct klo_value read = must_find("position", "fn() -> int"), result;

	must(klo_call(task, read, NULL, 0, &result));
	klo_release(task, read);
	return klo_as_int(result);
}

int main(void)
{
	struct klo_value quotes, reports;
	int64_t bought;

	must(klo_open(NULL, &task));
	run_script("desk.klo", desk);
	run_script("strict.klo", strict_rule);
	must(klo_broadcast_new(task, klo_type_from(task, QUOTE "broadcast<Quote>"), 256,
			       KLO_SENDER_WAITS, &quotes));
	must(klo_channel_new(task, klo_type_from(task, "chan<int>"), STRATEGIES, &reports));
	must(klo_publish(task, "quotes", quotes));
	must(klo_publish(task, "reports", reports));
	for (int i = 0; i < STRATEGIES; i++)
		start_member(strategy, i);
	sum_reports(reports); /* all have subscribed */

	send_quotes(quotes);
	printf("strict rule: position %" PRId64 "\n", position());
	run_script("generous.klo", generous_rule);
	send_quotes(quotes);
	must(klo_close(task, quotes));
	bought = sum_reports(reports);
	printf("generous rule: position %" PRId64 ", and the strategies bought %" PRId64 "\n",
	       position(), bought);

	wait_for_members();
	klo_detach(task);
	return 0;
}
