// SPDX-License-Identifier: MIT
#include <klosure.hpp>

#include "bench/api/wrapped.h"

KLO_STRUCT(Tick, words)

int64_t wrapped_add(klo_task *task, int64_t count)
{
	const klo::task own(task);
	const auto cell = klo::cell<int64_t>::make(0);
	int64_t sum = 0;

	for (int64_t i = 0; i < count; i++) {
		const int64_t total = cell += 1;

		sum += total;
	}
	return sum;
}

int64_t wrapped_map(klo_task *task, int64_t count)
{
	const klo::task own(task);
	auto map = klo::shared<klo::map<int64_t, int64_t>>("map");
	int64_t sum = 0;

	for (int64_t i = 0; i < count; i++) {
		map.set(i % WRAPPED_KEYS, i);
		sum += map.at(i % WRAPPED_KEYS);
	}
	return sum;
}

int64_t wrapped_block(klo_task *task, int64_t count)
{
	const klo::task own(task);
	const auto from = klo::cell<int64_t>::make(0), to = klo::cell<int64_t>::make(0);
	int64_t sum = 0;

	for (int64_t i = 0; i < count; i++) {
		klo::lock block(from, to);

		from += -1;
		sum += to += 1;
		block.commit();
	}
	return sum;
}

int64_t wrapped_numbers(klo_task *task, int64_t count)
{
	const klo::task own(task);
	const auto channel = klo::channel<int64_t>::make(64);
	int64_t sum = 0;

	for (int64_t i = 0; i < count; i++) {
		channel.send(i);
		sum += channel.recv().value();
	}
	return sum;
}

int64_t wrapped_structs(klo_task *task, int64_t count)
{
	const klo::task own(task);
	const auto channel = klo::channel<Tick>::make(64);
	int64_t sum = 0;

	for (int64_t i = 0; i < count; i++) {
		klo::loan<Tick> tick;

		tick->words[7] = i;
		channel.send(std::move(tick));
		sum += channel.recv_view().value()->words[7];
	}
	return sum;
}

int64_t wrapped_copies(klo_task *task, int64_t count)
{
	const klo::task own(task);
	const auto channel = klo::channel<Tick>::make(64);
	int64_t sum = 0;
	Tick tick{};

	for (int64_t i = 0; i < count; i++) {
		tick.words[7] = i;
		channel.send(tick);
		sum += channel.recv().value().words[7];
	}
	return sum;
}

int64_t wrapped_call(klo_task *task, int64_t count)
{
	const klo::task own(task);
	const auto twice = klo::lookup<klo::function<int64_t(int64_t)>>("twice");
	int64_t sum = 0;

	for (int64_t i = 0; i < count; i++) {
		const int64_t result = twice(i);

		sum += result;
	}
	return sum;
}
