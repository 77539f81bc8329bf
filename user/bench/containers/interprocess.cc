// SPDX-License-Identifier: MIT
#include "bench/containers/interprocess.h"

#include <boost/interprocess/allocators/allocator.hpp>
#include <boost/interprocess/allocators/node_allocator.hpp>
#include <boost/interprocess/containers/deque.hpp>
#include <boost/interprocess/containers/map.hpp>
#include <boost/interprocess/managed_external_buffer.hpp>

namespace bi = boost::interprocess;

namespace
{
/* This kind of segment has no lock of its own, so the robust mutex is the only one. */
using segment = bi::managed_external_buffer;
using manager = segment::segment_manager;
/* The map takes its nodes from a pool, which is faster than the default. */
using book_type = bi::map<int64_t, int64_t, std::less<int64_t>,
			  bi::node_allocator<std::pair<const int64_t, int64_t>, manager>>;
using deque_type = bi::deque<int64_t, bi::allocator<int64_t, manager>>;

pthread_mutex_t *mutex;
book_type *book;
deque_type *deque;

struct locked {
	locked()
	{
		pthread_mutex_lock(mutex);
	}
	~locked()
	{
		pthread_mutex_unlock(mutex);
	}
};
} // namespace

void boost_reset(void *memory, size_t bytes, pthread_mutex_t *robust_mutex)
{
	segment space(bi::create_only, memory, bytes);

	mutex = robust_mutex;
	book = space.construct<book_type>("book")(space.get_segment_manager());
	deque = space.construct<deque_type>("deque")(space.get_segment_manager());
}

int64_t boost_book_add(int64_t price, int64_t quantity)
{
	locked hold;

	book->insert_or_assign(price, quantity);
	return book->rbegin()->first;
}

int64_t boost_book_cancel(int64_t price)
{
	locked hold;

	book->erase(price);
	return book->rbegin()->first;
}

void boost_deque_push(int64_t value)
{
	locked hold;

	deque->push_back(value);
}

int64_t boost_deque_pop_front(void)
{
	locked hold;
	const int64_t value = deque->front();

	deque->pop_front();
	return value;
}
