// SPDX-License-Identifier: MIT
/*
 * The same desk as an expert would put it together without Klosure: ck_ring between the stages,
 * LuaJIT for the rule, Boost for the book, and a robust mutex around each state that other processes
 * may read. It takes batches as ours does. A kill can lose or repeat orders, and tear the book.
 *
 * The first argument names the stage; "open" makes the files, and "rule" installs the rule.
 */
#include <ck_ring.h>
#include <err.h>
#include <luajit-2.1/lauxlib.h>
#include <luajit-2.1/lualib.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "base/atomic.h"
#include "base/base.h"
#include "bench/desk/by_hand/book.h"

#define BOOK_BYTES (128UL << 20)

CK_RING_PROTOTYPE(order, order)
CK_RING_PROTOTYPE(report, report)

struct order_queue {
	struct ck_ring ring;
	struct order slots[QUEUE] __cacheline_aligned;
};

static struct {
	struct order_queue orders, checked;
	struct ck_ring reports;
	struct report report_slots[QUEUE] __cacheline_aligned;

	int64_t sent __cacheline_aligned;
	pthread_mutex_t risk_lock __cacheline_aligned;
	u32 rule_version;
	long largest;
	char rule_path[4096];
	int64_t exposure[TRADERS];
	pthread_mutex_t book_lock __cacheline_aligned;
	pthread_mutex_t totals_lock __cacheline_aligned;
	struct totals totals;
} * desk;

static struct session session;

/* Only a process that has its CPU to itself spins. */
static void idle(void)
{
	if (session.is_paired)
		cpu_relax();
	else
		sched_yield();
}

static void send_orders(struct order_queue *queue, struct order *orders, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		while (!ck_ring_enqueue_spsc_order(&queue->ring, queue->slots, &orders[i]))
			idle();
	}
}

static size_t receive_orders(struct order_queue *queue, struct order orders[BATCH])
{
	size_t count = 0;

	while (count < BATCH &&
	       ck_ring_dequeue_spsc_order(&queue->ring, queue->slots, &orders[count]))
		count++;
	return count;
}

/* Leaves the rule's function on the stack, and loads it again when it has been replaced. */
static lua_State *current_rule(void)
{
	static lua_State *lua;
	static u32 version;

	if (!lua)
		luaL_openlibs(lua = luaL_newstate());
	if (version != desk->rule_version) {
		version = desk->rule_version;
		lua_settop(lua, 0);
		if (luaL_loadfile(lua, desk->rule_path))
			errx(1, "%s", lua_tostring(lua, -1));
		lua_pushinteger(lua, desk->largest);
		lua_call(lua, 1, 1);
	}
	return lua;
}

static size_t risk_step(void)
{
	struct order orders[BATCH];
	const size_t count = receive_orders(&desk->orders, orders);
	lua_State *lua;

	if (!count)
		return 0;
	pthread_mutex_lock(&desk->risk_lock);
	lua = current_rule();
	lua_pushvalue(lua, 1);
	lua_pushlightuserdata(lua, orders);
	lua_pushinteger(lua, (lua_Integer)count);
	lua_pushlightuserdata(lua, desk->exposure);
	lua_call(lua, 3, 0);
	pthread_mutex_unlock(&desk->risk_lock);
	send_orders(&desk->checked, orders, count);
	return count;
}

static size_t book_step(void)
{
	struct order orders[BATCH];
	struct report reports[BATCH];
	const size_t count = receive_orders(&desk->checked, orders);

	if (!count)
		return 0;
	pthread_mutex_lock(&desk->book_lock);
	for (size_t i = 0; i < count; i++)
		reports[i] = book_apply(&orders[i]);
	pthread_mutex_unlock(&desk->book_lock);
	for (size_t i = 0; i < count; i++) {
		while (!ck_ring_enqueue_spsc_report(&desk->reports, desk->report_slots,
						    &reports[i]))
			idle();
	}
	return count;
}

static size_t feed_step(void)
{
	struct report reports[BATCH];
	size_t count = 0;

	while (count < BATCH &&
	       ck_ring_dequeue_spsc_report(&desk->reports, desk->report_slots, &reports[count]))
		count++;
	if (!count)
		return 0;
	pthread_mutex_lock(&desk->totals_lock);
	for (size_t i = 0; i < count; i++)
		totals_add(&desk->totals, &reports[i]);
	pthread_mutex_unlock(&desk->totals_lock);
	session_note(&session, reports, count);
	return count;
}

static void open_book(bool is_new)
{
	book_attach(desk_file(".by_hand_book", BOOK_BYTES), BOOK_BYTES, is_new);
}

static void open_desk(void)
{
	pthread_mutexattr_t robust;

	pthread_mutexattr_init(&robust);
	pthread_mutexattr_setpshared(&robust, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&desk->risk_lock, &robust);
	pthread_mutex_init(&desk->book_lock, &robust);
	pthread_mutex_init(&desk->totals_lock, &robust);
	ck_ring_init(&desk->orders.ring, QUEUE);
	ck_ring_init(&desk->checked.ring, QUEUE);
	ck_ring_init(&desk->reports, QUEUE);
	open_book(true);
}

static void install_rule(const char *path, const char *largest)
{
	pthread_mutex_lock(&desk->risk_lock);
	snprintf(desk->rule_path, sizeof(desk->rule_path), "%s", path);
	desk->largest = strtol(largest, NULL, 10);
	desk->rule_version++;
	pthread_mutex_unlock(&desk->risk_lock);
}

static void run_gateway(void)
{
	struct order orders[BATCH];

	if (session.is_paired)
		current_rule();
	for (size_t count; (count = orders_due(&session, desk->sent, orders));) {
		send_orders(&desk->orders, orders, count);
		desk->sent += (int64_t)count;
		if (session.is_paired)
			risk_step();
	}
}

static void run_feed(void)
{
	if (session.is_paired)
		open_book(false);
	session_ready(&session);
	while (desk->totals.orders < session.until) {
		if ((session.is_paired && !book_step()) || !feed_step())
			idle();
	}
	session_print(&session, &desk->totals);
}

static void repeat(size_t (*step)(void))
{
	for (;;) {
		if (!step())
			idle();
	}
}

int main(int argc, char **argv)
{
	const char *stage = argc > 1 ? argv[1] : "";

	desk = desk_file(".by_hand", sizeof(*desk));
	if (!strcmp(stage, "open")) {
		open_desk();
	} else if (!strcmp(stage, "rule") && argc == 4) {
		install_rule(argv[2], argv[3]);
	} else if (!strcmp(stage, "risk")) {
		repeat(risk_step);
	} else if (!strcmp(stage, "book")) {
		open_book(false);
		repeat(book_step);
	} else {
		session = session_from(argc - 1, argv + 1);
		(strcmp(stage, "feed") != 0 ? run_gateway : run_feed)();
	}
	return 0;
}
