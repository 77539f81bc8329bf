// SPDX-License-Identifier: MIT
/* Choosing an address that will also be free in the processes that join later. */
#include <sys/mman.h>

#include "base/cancellation.h"
#include "base/clock.h"
#include "heap/layout.h"

#define ADDRESS_STEP (256ULL << 20)

/* In order of preference. The kernel's own choices lie above them all. */
static const struct heap_range windows[] = {
#if defined(__x86_64__)
	/* Just below a PIE program: the only large range that ASan and TSan both leave to it. */
	{ 0x550000000000, 0x5500000000 },
	/* Above ASan's shadow, and below its allocator. */
	{ 0x200000000000, 0x200000000000 },
#elif defined(__aarch64__)
	/* Below ASan's shadow, with 39-bit and with 48-bit addresses. */
	{ 0x100000000, 0xf00000000 },
	/* Between the 39-bit shadow and a PIE program. */
	{ 0x2000000000, 0x3400000000 },
#endif
};

/*
 * After mlockall(MCL_FUTURE) the kernel fills every new mapping that can be accessed, which would
 * back all of a sparse file. So it starts with no access, and has its pages locked as they are used.
 * msync() tells whether it is locked.
 */
static bool open_mapping(void *mapping, size_t size)
{
	if (msync(mapping, 1, MS_ASYNC | MS_INVALIDATE) && errno == EBUSY &&
	    mlock2(mapping, size, MLOCK_ONFAULT))
		return false;
	/* A core dump would read, and so allocate, every hole. */
	madvise(mapping, size, MADV_DONTDUMP);
	return !mprotect(mapping, size, PROT_READ | PROT_WRITE);
}

void *address_map_at(int fd, u64 base, size_t size)
{
	int flags = MAP_SHARED | MAP_NORESERVE | (base ? MAP_FIXED_NOREPLACE : 0);
	void *mapping = mmap((void *)base, size, PROT_NONE, flags, fd, 0);
	int error;
	NO_CANCELLATION();

	if (mapping == MAP_FAILED)
		return MAP_FAILED;
	/* Emulators and sanitizers take the address as a hint. */
	if (base && (u64)mapping != base)
		errno = EEXIST;
	else if (open_mapping(mapping, size))
		return mapping;
	error = errno;
	munmap(mapping, size);
	errno = error;
	return MAP_FAILED;
}

/*
 * An anonymous run takes the first free place. A named one starts from a random later place and
 * goes down, so that it keeps clear of those, and seldom meets a run that its creator cannot see.
 */
static void *map_in_window(const struct heap_config *config, const struct heap_range *window,
			   size_t size)
{
	u64 stride = ALIGN_UP(size, ADDRESS_STEP);
	u64 places = window->size / stride;
	u64 first = 0;

	if (!config->is_anonymous && places > 1)
		first = places - 1 - (monotonic_ns() >> 6) % (places / 2);
	for (u64 i = 0; i < min(places, 1024ULL); i++) {
		u64 place = config->is_anonymous ? i : (first + places - i) % places;
		u64 base = window->base + place * stride;
		void *mapping;

		if (config->may_use &&
		    !config->may_use(&(struct heap_range){ base, size }, config->may_use_data))
			continue;
		mapping = address_map_at(config->fd, base, size);
		if (mapping != MAP_FAILED || errno != EEXIST)
			return mapping;
	}
	return MAP_FAILED;
}

void *address_map_new(const struct heap_config *config, size_t size)
{
	char *room;

	for (size_t i = 0; i < ARRAY_SIZE(windows); i++) {
		void *mapping = map_in_window(config, &windows[i], size);

		if (mapping != MAP_FAILED)
			return mapping;
	}
	/* Let the kernel choose, but units must be aligned. */
	room = address_map_at(config->fd, 0, size + UNIT_SIZE);
	if (room == MAP_FAILED)
		return MAP_FAILED;
	munmap(room, size + UNIT_SIZE);
	return address_map_at(config->fd, ALIGN_UP((u64)room, UNIT_SIZE), size);
}
