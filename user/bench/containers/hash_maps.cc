// SPDX-License-Identifier: MIT
/*
 * Boost's concurrent_flat_map, in memory that forked processes share, and libcuckoo. Their texts are
 * arrays within the entry, which is the quickest form, where Klosure's may have any length.
 */
#include "bench/containers/hash_maps.h"

#include <array>
#include <boost/container_hash/hash.hpp>
#include <libcuckoo/cuckoohash_map.hh>
#include <memory>
#include <sys/mman.h>

#if __has_include(<boost/unordered/concurrent_flat_map.hpp>)
#include <boost/unordered/concurrent_flat_map.hpp>
#define HAS_BOOST_MAP
#endif

namespace
{
using text = std::array<char, KEY_TEXT_SIZE>;

template <class Key> Key key_for(uint64_t number)
{
	Key key;

	if constexpr (std::is_same_v<Key, text>)
		text_of_number(number, key.data());
	else
		key = key_of_number(number);
	return key;
}

template <class Key> struct cuckoo {
	libcuckoo::cuckoohash_map<Key, int64_t, boost::hash<Key>> map;

	void store(const Key &key, int64_t value)
	{
		map.insert_or_assign(key, value);
	}

	int64_t find(const Key &key)
	{
		return map.find(key);
	}
};

void *map_shared(size_t bytes)
{
	void *memory =
		mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		throw std::bad_alloc();
	return memory;
}

#ifdef HAS_BOOST_MAP
/* Only the parent allocates, before it forks, so plain pointers serve. */
template <class T> struct shared_allocator {
	using value_type = T;

	shared_allocator() = default;
	template <class U> shared_allocator(const shared_allocator<U> &)
	{
	}

	T *allocate(size_t count)
	{
		return static_cast<T *>(map_shared(count * sizeof(T)));
	}

	void deallocate(T *memory, size_t count)
	{
		munmap(memory, count * sizeof(T));
	}

	bool operator==(const shared_allocator &) const
	{
		return true;
	}
};

template <class Key> struct flat {
	boost::concurrent_flat_map<Key, int64_t, boost::hash<Key>, std::equal_to<Key>,
				   shared_allocator<std::pair<const Key, int64_t>>>
		map;

	void store(const Key &key, int64_t value)
	{
		map.insert_or_assign(key, value);
	}

	int64_t find(const Key &key)
	{
		int64_t value = -1;

		map.cvisit(key, [&](const auto &entry) { value = entry.second; });
		return value;
	}
};
#endif

template <template <class> class Map, class Key> struct typed {
	static inline Map<Key> *map;

	static void fill(const load *load)
	{
		void *memory = map ?: map_shared(sizeof(*map));

		if (map)
			std::destroy_at(map);
		map = new (memory) Map<Key>;
		for (uint64_t number = 0; number < load->keys; number++)
			map->store(key_for<Key>(number), number);
	}

	static int64_t run(const load load, uint64_t process, uint64_t first, uint64_t end)
	{
		int64_t sum = 0;

		for (uint64_t nth = first; nth < end; nth++) {
			const step step = load_step(&load, process, nth);

			if (step.is_write)
				map->store(key_for<Key>(step.number), step.number);
			else
				sum += map->find(key_for<Key>(step.number));
		}
		return sum;
	}
};

template <template <class> class Map> void fill(const load *load)
{
	(load->has_texts ? typed<Map, text>::fill : typed<Map, int64_t>::fill)(load);
}

template <template <class> class Map>
int64_t run(const load *load, uint64_t process, uint64_t first, uint64_t end)
{
	return (load->has_texts ? typed<Map, text>::run : typed<Map, int64_t>::run)(*load, process,
										    first, end);
}
} // namespace

const hash_peer hash_peers[HASH_PEERS_MAX + 1] = {
#ifdef HAS_BOOST_MAP
	{ "Boost concurrent_flat_map", fill<flat>, run<flat>, false },
#endif
	{ "libcuckoo", fill<cuckoo>, run<cuckoo>, true },
	{},
};
