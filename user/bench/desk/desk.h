/* SPDX-License-Identifier: MIT */
/*
 * What both desks share: the messages, the flow of orders and the measuring. A program's folder of
 * files is $KLOSURE_DIR, and its run is called "desk".
 */
#ifndef KLO_BENCH_DESK_H
#define KLO_BENCH_DESK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* These are as in messages.klo. */
#define TRADERS 1024
#define QUEUE 4096
#define BATCH 32

struct order {
	int64_t id, due, target;
	int32_t price, quantity, trader;
	bool buys, refused;
};

struct report {
	int64_t id, due, notional;
	int32_t filled, change, bid, ask;
	bool refused;
};

#define ORDER_TYPE                                                                               \
	"struct Order { id: int, due: int, target: int, price: i32, quantity: i32, trader: i32," \
	" buys: bool, refused: bool }"
#define REPORT_TYPE                                                                             \
	"struct Report { id: int, due: int, notional: int, filled: i32, change: i32, bid: i32," \
	" ask: i32, refused: bool }"

/* What the feed has made of all reports. */
struct totals {
	int64_t orders, refused, traded, resting;
	uint64_t digest;
};

#define TOTALS_TYPE \
	"struct Totals { orders: int, refused: int, traded: int, resting: int, digest: int }"

/**
 * struct session - one stretch of trading, from a program's arguments: UNTIL RATE [--paired]
 * @until: the id at which it ends
 * @rate: in orders a second, or 0 for as fast as they are taken
 * @is_paired: the gateway's process also checks risk, and the feed's also keeps the book
 * @tape: the session's measurements, which outlive a killed program
 */
struct session {
	int64_t until;
	int64_t rate;
	bool is_paired;
	struct tape *tape;
};

struct session session_from(int argc, char **argv);

/* Maps a file of the folder, which starts as zeros. */
void *desk_file(const char *name, size_t size);

/* The gateway's part: waits until order @first is due, and gives it with those due by then. */
size_t orders_due(const struct session *session, int64_t first, struct order orders[BATCH]);

/* The feed's part. The second ends the program unless @report is the very next. */
void session_ready(const struct session *session);
void totals_add(struct totals *totals, const struct report *report);
void session_note(const struct session *session, const struct report *reports, size_t count);
void session_print(const struct session *session, const struct totals *totals);

#endif
