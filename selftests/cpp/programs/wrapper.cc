// SPDX-License-Identifier: MIT
/* Uses every class of <klosure.hpp>. The first failure ends it. */
#include <klosure.hpp>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <map>
#include <numeric>
#include <thread>

using namespace std::chrono_literals;

namespace desk
{
struct Leg {
	int16_t size;
	bool is_buy;
};
KLO_STRUCT(Leg, size, is_buy)

struct alignas(64) Order {
	uint32_t id;
	char symbol[5];
	std::array<Leg, 2> legs;
	double price;
};
KLO_STRUCT(Order, id, symbol, legs, price)

struct Account {
	std::string owner;
	std::optional<Leg> last;
	uint8_t code[2];
	std::vector<std::pair<std::string, float>> notes;
};
KLO_STRUCT(Account, owner, last, code, notes)

struct Swapped {
	int32_t a, b;
};
KLO_STRUCT(Swapped, b, a)
} // namespace desk

using desk::Order;

#define EXPECT(condition) expect(condition, #condition, __LINE__)

static void expect(bool holds, const char *text, int line)
{
	if (holds)
		return;
	fprintf(stderr, "wrapper.cc:%d: %s\n", line, text);
	_exit(1);
}

/* Does it throw a klo::error with @code, whose message has @part? */
template <class Action> static bool throws(std::string_view code, const char *part, Action action)
{
	try {
		action();
	} catch (const klo::error &error) {
		if (error.code() == code && strstr(error.what(), part))
			return true;
		fprintf(stderr, "%s: %s\n", error.code().data(), error.what());
	}
	return false;
}

static const char source[] = R"(
struct Leg { size: i16, is_buy: bool }
align(64) struct Order { id: u32, symbol: [u8; 5], legs: [Leg; 2], price: float }
struct Account { owner: str, last: Leg?, code: [u8; 2], notes: [(str, f32)] }
extern fn shout(text: str) -> str;
fn worth(order: Order) -> float { order.price * order.legs[1].size as float }
fn annotate(account: Account) -> Account {
    var changed = account;
    changed.notes.push((shout(account.owner), 0.5));
    changed.code[1] += 1;
    changed
}
fn spin() { loop {} }
fn code_of(f: fn(int) -> int, n: int) -> str { try { to_str(f(n)) } catch e { e.code + ": " + e.message } }
shared var loaded = true;
)";

static void types()
{
	EXPECT((klo::type_text<klo::function<void(std::optional<char32_t>, klo::array<char>)>>() ==
		"fn((char)?, [u8]) -> ()"));
	EXPECT(!strcmp(klo_type_name(klo::type<klo::channel<klo::view<Order>>>()), "chan<Order>"));
	EXPECT(throws("type_mismatch", "Swapped are out of order",
		      [] { klo::type<desk::Swapped>(); }));
	klo::publish("leg", desk::Leg{ -2, true });
	EXPECT(klo::lookup<desk::Leg>("leg").size == -2 && !klo::find<desk::Leg>("none"));
	EXPECT(throws("type_mismatch", "Leg", [] { klo::lookup<std::string>("leg"); }));
	EXPECT(klo::publish_once("leg", desk::Leg{ 5, false }).size == -2);
	EXPECT(klo::unpublish("leg") && !klo::unpublish("leg"));
	EXPECT(klo::timeout(-1s).ns() == 0 && klo::timeout(1.5ms).ns() == 1500000);
	EXPECT(klo::timeout(std::chrono::seconds::max()).ns() == KLO_FOREVER);
}

static void cells_and_locks()
{
	const auto left = klo::shared<int64_t>("left", 10), right = klo::shared<int64_t>("right");
	const auto quote = klo::cell<Order>::make({ 1, "ACME", {}, 2.5 });
	const auto narrow = klo::cell<int8_t>::make(-3);

	try {
		klo::lock block(left, right);

		left += -4;
		quote.store({ 2, "", {}, 0 });
		throw std::logic_error("stop");
	} catch (const std::logic_error &) {
		EXPECT(left.load() == 10 && quote.load().price == 2.5 && narrow.load() == -3);
	}

	klo::lock block(1s, left);

	left += -4;
	klo::shared<int64_t>("right") += 4; /* This share must wait for the end of the block. */
	EXPECT(block.commit() && right.load() == 4);
	EXPECT(throws("invalid", "committed already", [&] { block.commit(); }));
	EXPECT(!narrow.compare_set(3, 4) && narrow.compare_set(-3, 5) && narrow.load() == 5);
	EXPECT(quote.compare_set({ 1, "ACME", {}, 2.5 }, { 9, "", {}, 0 }) && quote.load().id == 9);
	EXPECT(throws("overflow", "", [&] { left += INT64_MAX; }));
	EXPECT(throws("type_mismatch", "null", [] { klo::cell<bool>().load(); }));
}

static void containers()
{
	auto hits = klo::shared<klo::map<std::string, int64_t>>("hits");
	auto levels = klo::sorted_map<desk::Leg, std::string>::make();
	auto recent = klo::shared<klo::cache<int64_t, std::string>>(
		"recent", klo::cache<int64_t, std::string>::make(4096));
	auto queue = klo::deque<double>::make();
	auto orders = klo::array<Order>::buffer(3);
	std::string seen;

	hits.set("a", 1);
	EXPECT(hits.add("b", 5) == 5 && hits.at("a") == 1 && !hits.get("c") && hits.contains("b"));
	const auto before = hits.load();
	for (const auto &[key, count] : hits)
		EXPECT(hits.remove(key) == count);
	EXPECT(hits.empty() &&
	       (std::map<std::string, int64_t>(before.begin(), before.end()).at("b") == 5));
	EXPECT(throws("not_found", "", [&] { hits.at("a"); }));

	for (int16_t size = -2; size < 3; size++)
		levels.set({ size, true }, std::to_string(size));
	for (const auto &level : levels.range({ -1, false }, { 1, true }))
		seen += level.second;
	EXPECT(seen == "-10" && levels.reversed().begin()->second == "2");
	EXPECT(levels.first_key().value().size == -2 && levels.last_key().value().size == 2);
	EXPECT(levels.floor_key({ 0, false }).value().size == -1 &&
	       !levels.ceiling_key({ 3, false }));
	levels.clear();

	recent.put(1, "kept", 1h);
	recent.put(2, "gone", 0s);
	EXPECT(recent.get(1) == "kept" && !recent.get(2));

	queue.push(2);
	queue.push_front(0.5);
	EXPECT(std::accumulate(queue.begin(), queue.end(), 0.0) == 2.5);
	EXPECT(queue.pop_front() == 0.5 && queue.pop() == 2 && !queue.pop());

	const auto shared = orders;
	orders.edit()[2].id = 7;
	orders.push({ 8, "", {}, 0 });
	EXPECT(orders.at(2).id == 7 && shared.data()[2].id == 0 && orders.end()[-1].id == 8);
	EXPECT(reinterpret_cast<uintptr_t>(orders.data()) % 64 == 0);
	EXPECT(klo::cast<std::vector<bool>>(klo::array<bool>::make({ false, true }))[1]);
}

static void messages(klo::task &task)
{
	const auto orders = klo::publish_once("orders", klo::channel<Order>::make(1));
	const auto arrays = klo::channel<klo::array<float>>::make(2);
	const auto news = klo::broadcast<std::string>::lossy(2, 1);
	const auto gone = klo::departures();
	auto samples = klo::array<float>::make({ 1, 2 });
	klo::loan<Order> order, late;
	const Order *place = &*order;
	klo::watch watch;

	order->id = 1;
	late->id = 2;
	EXPECT(orders.send(std::move(order)) && !orders.send(std::move(late), klo::no_wait));
	{
		const klo::lock undone;

		EXPECT(orders.recv().value().id == 1 && undone.attempts() == 0);
	}
	auto received = orders.recv_view();
	EXPECT(&*received.value() == place && orders.send(std::move(received.value())));
	/* NOLINTNEXTLINE(bugprone-use-after-move): what was not sent stays. */
	EXPECT(orders.size() == 1 && orders.recv(1s) && !orders.recv(1us) && late->id == 2);

	EXPECT(arrays.send(samples) && samples.size() == 2 && arrays.send(std::move(samples)));
	arrays.close();
	EXPECT(std::distance(arrays.begin(), arrays.end()) == 2 && arrays.is_closed());
	EXPECT(throws("closed", "", [&] { arrays.send(klo::array<float>::make()); }));

	news.send("old");
	const auto reader = news.subscribe();
	EXPECT(reader.recv() == "old" && !reader.missed());
	EXPECT(!klo::broadcast<bool>::make(1).subscribe().recv(klo::no_wait));

	watch.remove(watch.add(reader, KLO_CAN_RECV));
	const int number = watch.add(orders, KLO_CAN_RECV);
	EXPECT(!watch.wait(1us));
	pollfd ready = { watch.fd(), POLLIN, 0 };
	const pid_t child = fork();
	if (!child) {
		task.rejoin();
		_exit(!klo::lookup<klo::channel<Order>>("orders").send({ 3, "KID", {}, 0 }));
	}
	EXPECT(poll(&ready, 1, -1) == 1 && watch.wait() == number);
	EXPECT(!strcmp(orders.recv().value().symbol, "KID") && waitpid(child, nullptr, 0) == child);
	EXPECT(gone.recv().value().pid == child);

	std::thread([&] {
		EXPECT(throws("invalid", "this thread has no klo::task", [&] { orders.size(); }));

		const klo::task mine(task.run());

		orders.send({ 4, "", {}, 0 });
	}).join();
	EXPECT(orders.recv().value().id == 4);
}

static void batches()
{
	using Pair = std::array<int16_t, 2>;
	const auto legs = klo::channel<desk::Leg>::make(2);
	const auto pairs = klo::broadcast<Pair>::make(1);
	const auto reader = pairs.subscribe();
	const desk::Leg three[] = { { 1, true }, { 2, false }, { 3, true } };
	desk::Leg got[3] = {};

	EXPECT(legs.send_many(three, 3, klo::no_wait) == 2 && !legs.send(three[2], 1us));
	EXPECT(legs.recv_many(got, 3) == 2 && got[1].size == 2 && !legs.recv_many(got, 3, 1us));
	legs.close();
	EXPECT(!legs.recv_many(got, 3) && !legs.recv());
	EXPECT(throws("closed", "", [&] { legs.send_many(three, 3); }));
	EXPECT(pairs.send({ 4, 5 }) && reader.recv().value()[1] == 5);
}

static void functions()
{
	const klo::script script("desk.klo", source);
	const auto code_of =
		script.get<std::string(klo::function<int64_t(int64_t)>, int64_t)>("code_of");
	const auto total = klo::shared<int64_t>("total");
	const desk::Account account{ "ann", desk::Leg{ 1, true }, { 1, 2 }, { { "new", 1.0F } } };
	int calls = 0;

	klo::native("shout",
		    [&calls](std::string_view text) { return calls++, std::string(text) + "!"; });
	EXPECT(script.run() == 0 && klo::shared<bool>("loaded").load());
	EXPECT(script.get<double(Order)>("worth")(
		       { 1, "", { { { 0, false }, { 4, true } } }, 2.5 }) == 10);
	const auto changed = script.get<desk::Account(desk::Account)>("annotate")(account);
	EXPECT(changed.notes.at(1).first == "ann!" && changed.code[1] == 3 &&
	       changed.last.value().is_buy && calls == 1);
	EXPECT(throws("type_mismatch", "fn(Order) -> float",
		      [&] { script.get<float(Order)>("worth"); }));
	EXPECT(throws("timed_out", "", [&] { script.get<void()>("spin").within(1ms); }));
	EXPECT(throws("invalid", "cannot find", [] { klo::script("bad.klo", "print(x);"); }));

	const auto add = klo::native(
		"add",
		[](const klo::cell<int64_t> &sum, int64_t n) {
			if (!n)
				throw std::runtime_error("nothing to add");
			return sum += n;
		},
		total);
	EXPECT(add(2) == 2 && code_of(add, 3) == "5");
	EXPECT(code_of(add, INT64_MAX).find("overflow") == 0);
	EXPECT(code_of(add, 0) == "failed: 'add' threw an exception: nothing to add");

	const auto where = klo::native(
		"where",
		[](const klo::cell<int64_t> &sum) {
			return std::make_tuple(int64_t{ getpid() }, sum.load());
		},
		total);
	EXPECT(klo::spawn(where).get() == std::make_tuple(int64_t{ getpid() }, int64_t{ 5 }));
	klo::start_workers(1);
	const auto job = klo::submit(where);
	EXPECT(std::get<0>(job.get(60s)) != getpid());
	job.cancel();
}

/* Far more passes through a small heap than it could hold. */
static void values_release_themselves()
{
	klo_options options{};

	options.heap_size = 4 << 20;

	const klo::task task(options);
	const auto texts = klo::channel<klo::cell<std::string>>::make(1);
	const std::string text(50000, 'x');

	EXPECT(!klo::find<Order>("orders"));
	for (int i = 0; i < 200; i++) {
		klo::lock block;
		const auto joined = klo::cell<std::string>::make(text);

		joined.store(joined.load());
		texts.send(joined);
		block.commit();
		EXPECT(texts.recv().value().load() == text);

		const klo::lock undone;

		klo::cell<std::string>::make(text).store(text);
	}
}

int main()
try {
	klo::cell<int64_t> outlives_its_task;
	klo::task task;

	outlives_its_task = klo::cell<int64_t>::make(0);
	types();
	cells_and_locks();
	containers();
	messages(task);
	batches();
	functions();
	EXPECT(!klo_verify(task.raw()));
	values_release_themselves();
	EXPECT(klo::find<klo::channel<Order>>("orders").has_value());
	return 0;
} catch (const std::exception &error) {
	fprintf(stderr, "%s\n", error.what());
	return 1;
}
