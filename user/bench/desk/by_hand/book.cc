// SPDX-License-Identifier: MIT
// The classic book: a tree of price levels, each an intrusive queue, and an index from id to order.
// Every node comes from a pool of the container's own, with no lock.
#include "bench/desk/by_hand/book.h"

#include <boost/interprocess/allocators/private_node_allocator.hpp>
#include <boost/interprocess/containers/map.hpp>
#include <boost/interprocess/managed_external_buffer.hpp>
#include <boost/intrusive/list.hpp>
#include <boost/intrusive/unordered_set.hpp>

namespace shm = boost::interprocess;
namespace intrusive = boost::intrusive;

namespace
{

constexpr size_t BUCKETS = 1 << 21;

using segment = shm::managed_external_buffer;
template <class T> using pool = shm::private_node_allocator<T, segment::segment_manager, 1024>;
using pointers = intrusive::void_pointer<shm::offset_ptr<void>>;
using unchecked = intrusive::link_mode<intrusive::normal_link>;

struct level;

struct resting : intrusive::list_base_hook<pointers, unchecked>,
		 intrusive::unordered_set_base_hook<pointers, unchecked> {
	int64_t id;
	int32_t quantity;
	shm::offset_ptr<level> home;
};

struct level {
	intrusive::list<resting, intrusive::constant_time_size<false>> queue;
};

struct id_of {
	using type = int64_t;

	const type &operator()(const resting &order) const
	{
		return order.id;
	}
};

using order_index = intrusive::unordered_set<resting, intrusive::key_of_value<id_of>,
					     intrusive::power_2_buckets<true>>;
// By price, negated for bids, so that the best comes first.
using side = shm::map<int32_t, level, std::less<int32_t>, pool<std::pair<const int32_t, level>>>;

struct order_book {
	order_index::bucket_type buckets[BUCKETS];
	order_index index;
	pool<resting> orders;
	side bids, asks;

	explicit order_book(segment::segment_manager *manager)
	    : index(order_index::bucket_traits(buckets, BUCKETS)), orders(manager), bids(manager),
	      asks(manager)
	{
	}
};

order_book *book;

void remove(side &levels, int32_t rank, resting &order)
{
	level &home = *order.home;

	home.queue.erase(home.queue.iterator_to(order));
	if (home.queue.empty())
		levels.erase(rank);
	book->index.erase(book->index.iterator_to(order));
	book->orders.deallocate_one(&order);
}

void trade(side &other, int32_t worst, const order &order, report &report)
{
	while (report.filled < order.quantity && !other.empty() && other.begin()->first <= worst) {
		const int32_t rank = other.begin()->first;
		resting &best = other.begin()->second.queue.front();
		const int32_t taken = std::min(best.quantity, order.quantity - report.filled);

		report.filled += taken;
		report.notional += int64_t{ taken } * std::abs(rank);
		best.quantity -= taken;
		if (!best.quantity)
			remove(other, rank, best);
	}
}

void apply(side &own, side &other, const order &order, report &report)
{
	const int32_t rank = order.buys ? -order.price : order.price;

	if (order.target != order.id) {
		const auto found = book->index.find(order.target);

		if (found != book->index.end()) {
			report.change = -found->quantity;
			remove(own, rank, *found);
		}
		return;
	}
	trade(other, -rank, order, report);
	report.change = order.quantity - 2 * report.filled;
	if (report.filled < order.quantity) {
		resting &added = *new (book->orders.allocate_one().get()) resting;

		added.id = order.id;
		added.quantity = order.quantity - report.filled;
		added.home = &own[rank];
		added.home->queue.push_back(added);
		book->index.insert(added);
	}
}

int32_t best_price(const side &levels)
{
	return levels.empty() ? 0 : std::abs(levels.begin()->first);
}

} // namespace

void book_attach(void *memory, size_t size, bool is_new)
{
	segment space = is_new ? segment(shm::create_only, memory, size) :
				 segment(shm::open_only, memory, size);

	book = space.find_or_construct<order_book>("book")(space.get_segment_manager());
}

report book_apply(const order *order)
{
	report report = { order->id, order->due, 0, 0, 0, 0, 0, order->refused };

	if (!order->refused)
		apply(order->buys ? book->bids : book->asks, order->buys ? book->asks : book->bids,
		      *order, report);
	report.bid = best_price(book->bids);
	report.ask = best_price(book->asks);
	return report;
}
