/* SPDX-License-Identifier: MIT */
/*
 * Klosure for C++17. Each class owns one value of <klosure.h>, which says what its calls do. Every
 * call uses the calling thread's klo::task, and throws klo::error if it fails.
 *
 * An object that was made with no arguments, or was moved from, is null: using it throws.
 */
#ifndef KLOSURE_HPP
#define KLOSURE_HPP

#include <atomic>
#include <chrono>
#include <forward_list>
#include <functional>
#include <iterator>
#include <mutex>

#include "klosure_types.hpp"

namespace klo
{

/* Any std::chrono::duration. A negative one never waits, and one of centuries has no end. */
class timeout
{
public:
	template <class Count, class Period>
	constexpr timeout(std::chrono::duration<Count, Period> time)
	{
		using fine = std::chrono::nanoseconds;

		if (std::chrono::duration<double>(time).count() < LONGEST_SECONDS)
			ns_ = time.count() > 0 ?
				      static_cast<uint64_t>(std::chrono::ceil<fine>(time).count()) :
				      0;
	}

	constexpr uint64_t ns() const noexcept
	{
		return ns_;
	}

private:
	static constexpr double LONGEST_SECONDS = 9e9;
	uint64_t ns_ = KLO_FOREVER;
};

inline constexpr timeout forever = std::chrono::hours::max();
inline constexpr timeout no_wait = std::chrono::hours::zero();

/*
 * The calling thread's membership of a run. Make it before the objects that need it. While a thread
 * has several, it uses the newest.
 */
class task
{
public:
	/* A new anonymous run. */
	task() : task(klo_options{})
	{
	}

	/* Joins the named run, or creates it. */
	explicit task(const std::string &name) : task(named(name.c_str()))
	{
	}

	explicit task(const klo_options &options)
	{
		begin(klo_open(&options, &task_));
	}

	/* For another thread of a process that is in @run. */
	explicit task(klo_run *run)
	{
		begin(klo_attach(run, &task_));
	}

	/* Lets C++ use a task that C code has made, and will detach. */
	explicit task(klo_task *borrowed) : task_(borrowed)
	{
		begin(0);
	}

	task(const task &) = delete;
	task &operator=(const task &) = delete;

	~task()
	{
		detail::current = outer_;
		if (is_own_)
			klo_detach(task_);
	}

	/* In a forked child, before any other call. The objects that it inherited are void. */
	void rejoin()
	{
		begin(klo_rejoin(run_, &task_));
	}

	klo_run *run() const noexcept
	{
		return run_;
	}

	klo_task *raw() const noexcept
	{
		return task_;
	}

private:
	static klo_options named(const char *name)
	{
		klo_options options{};

		options.name = name;
		return options;
	}

	void begin(int status)
	{
		static std::atomic<uint64_t> openings;

		if (status < 0)
			detail::raise(status, nullptr);
		run_ = klo_run_of(task_);
		detail::current = { task_, ++openings, false };
	}

	klo_task *task_ = nullptr;
	klo_run *run_ = nullptr;
	const bool is_own_ = !task_;
	const detail::binding outer_ = detail::current;
};

namespace detail
{

/* Reads what a call has just stored, a word at a time: one wide load would wait for both stores. */
inline klo_value by_words(const klo_value &stored) noexcept
{
	uint64_t bits = stored.bits, ticket = stored.ticket;

	__asm__("" : "+r"(bits), "+r"(ticket));
	return { bits, ticket };
}

/* The value that a call leaves in its last argument. */
template <class Call, class... Args> value made_by(Call call, Args... args)
{
	klo_value made;

	check(call(current.task, args..., &made));
	return value(by_words(made));
}

/* The same as a T, or nothing if the call finds none. */
template <class T, class Call, class... Args> std::optional<T> found_by(Call call, Args... args)
{
	klo_value given;

	if (!found(call(current.task, args..., &given)))
		return std::nullopt;
	return take<T>(by_words(given));
}

template <class... Ts> std::string spell_generic(const char *name, declarations &known)
{
	return name + ("<" + spell_list<Ts...>(known) + ">");
}

/* An input iterator over whatever @Next gives, until that is nothing. */
template <class T, class Next> class stream_iterator
{
public:
	using iterator_category = std::input_iterator_tag;
	using value_type = T;
	using difference_type = std::ptrdiff_t;
	using pointer = const T *;
	using reference = const T &;

	stream_iterator() = default;

	explicit stream_iterator(Next next) : next_(std::move(next)), item_(next_())
	{
	}

	const T &operator*() const
	{
		return item_.value();
	}

	const T *operator->() const
	{
		return &**this;
	}

	stream_iterator &operator++()
	{
		item_ = next_();
		return *this;
	}

	stream_iterator operator++(int)
	{
		stream_iterator before = *this;

		++*this;
		return before;
	}

	bool operator==(const stream_iterator &other) const noexcept
	{
		return !item_ == !other.item_;
	}

	bool operator!=(const stream_iterator &other) const noexcept
	{
		return !(*this == other);
	}

private:
	Next next_{};
	std::optional<T> item_;
};

/* A walk over a snapshot of a container. Its items are pairs, or with no @K the values alone. */
template <class K, class V> class walk
{
public:
	using item = std::conditional_t<std::is_void_v<K>, V, std::pair<K, V>>;
	using iterator = stream_iterator<item, walk>;

	walk() = default;

	walk(klo_value container, uint32_t flags, const klo_value *from = nullptr,
	     const klo_value *to = nullptr)
	    : cursor_(std::make_shared<cursor>())
	{
		check(klo_cursor_open(current.task, container, flags, cursor_.get()));
		if (from || to)
			check(klo_cursor_range(current.task, cursor_.get(), from, to));
	}

	std::optional<item> operator()() const
	{
		klo_value key, content;

		if (!found(klo_cursor_next(current.task, cursor_.get(), &key, &content)))
			return std::nullopt;
		if constexpr (std::is_void_v<K>)
			return traits<V>::read(content);
		else
			return item(traits<K>::read(key), traits<V>::read(content));
	}

	iterator begin() const
	{
		return iterator(*this);
	}

	iterator end() const
	{
		return {};
	}

private:
	struct cursor : klo_cursor {
		cursor() : klo_cursor{}
		{
		}
		cursor(const cursor &) = delete;
		cursor &operator=(const cursor &) = delete;
		~cursor()
		{
			if (current.task)
				klo_cursor_close(current.task, this);
		}
	};

	std::shared_ptr<cursor> cursor_;
};

/* The calls of containers, which serve a container and a cell that holds one alike. */
template <class K, class V> class container_calls : public value
{
public:
	size_t size() const
	{
		return static_cast<size_t>(check(klo_length(current.task, raw_)));
	}

	bool empty() const
	{
		return !size();
	}

	/* Throws if there is no such key or index. */
	V at(argument<K> key) const
	{
		return take<V>(made_by(klo_get, raw_, detail::raw(lend<K>(key))).release());
	}

	void set(argument<K> key, argument<V> content)
	{
		check(klo_set(current.task, &raw_, detail::raw(lend<K>(key)),
			      detail::raw(lend<V>(content))));
	}

	/* Gives the sum. A key that a map lacks starts at 0. */
	int64_t add(argument<K> key, int64_t amount)
	{
		int64_t sum;

		static_assert(std::is_integral_v<V> && scalar_of<V>().kind == KLO_KIND_INT64,
			      "add() needs int64_t values");
		check(klo_add(current.task, &raw_, detail::raw(lend<K>(key)), amount, &sum));
		return sum;
	}

protected:
	container_calls() = default;
	explicit container_calls(value &&owned) noexcept : value(std::move(owned))
	{
	}
};

template <class K, class V> class map_calls : public container_calls<K, V>
{
	static_assert(is_key<K>, "keys are integers, bools, std::strings, and structs of those");

public:
	using container_calls<K, V>::container_calls;

	std::optional<V> get(argument<K> key) const
	{
		return found_by<V>(klo_get, this->raw_, detail::raw(lend<K>(key)));
	}

	bool contains(argument<K> key) const
	{
		return found(klo_get(current.task, this->raw_, detail::raw(lend<K>(key)), nullptr));
	}

	/* Gives what the key had. */
	std::optional<V> remove(argument<K> key)
	{
		return found_by<V>(klo_delete, &this->raw_, detail::raw(lend<K>(key)));
	}

	void clear()
	{
		check(klo_clear(current.task, &this->raw_));
	}

	/* A walk sees a snapshot, so the map may change meanwhile. */
	auto begin() const
	{
		return walk<K, V>(this->raw_, 0).begin();
	}

	auto end() const
	{
		return walk<K, V>().end();
	}
};

template <class K, class V> class sorted_map_calls : public map_calls<K, V>
{
public:
	using map_calls<K, V>::map_calls;

	std::optional<K> first_key() const
	{
		return found_by<K>(klo_first_key, this->raw_);
	}

	std::optional<K> last_key() const
	{
		return found_by<K>(klo_last_key, this->raw_);
	}

	std::optional<K> floor_key(argument<K> limit) const
	{
		return found_by<K>(klo_floor_key, this->raw_, detail::raw(lend<K>(limit)));
	}

	std::optional<K> ceiling_key(argument<K> limit) const
	{
		return found_by<K>(klo_ceiling_key, this->raw_, detail::raw(lend<K>(limit)));
	}

	walk<K, V> reversed() const
	{
		return { this->raw_, KLO_CURSOR_BACKWARD };
	}

	/* The entries from @from up to @to, which is left out. */
	walk<K, V> range(argument<K> from, argument<K> to) const
	{
		const auto low = lend<K>(from), high = lend<K>(to);
		const klo_value ends[] = { detail::raw(low), detail::raw(high) };

		return { this->raw_, 0, &ends[0], &ends[1] };
	}
};

template <class K, class V> class cache_calls : public map_calls<K, V>
{
public:
	using map_calls<K, V>::map_calls;

	void put(argument<K> key, argument<V> content, timeout lifetime)
	{
		check(klo_put(current.task, &this->raw_, detail::raw(lend<K>(key)),
			      detail::raw(lend<V>(content)), lifetime.ns()));
	}
};

template <class T> class array_calls : public container_calls<int64_t, T>
{
public:
	using container_calls<int64_t, T>::container_calls;

	void push(argument<T> element)
	{
		check(klo_push(current.task, &this->raw_, detail::raw(lend<T>(element))));
	}

	std::optional<T> pop()
	{
		return found_by<T>(klo_pop, &this->raw_);
	}
};

template <class T> class deque_calls : public array_calls<T>
{
public:
	using array_calls<T>::array_calls;

	void push_front(argument<T> element)
	{
		check(klo_push_front(current.task, &this->raw_, detail::raw(lend<T>(element))));
	}

	std::optional<T> pop_front()
	{
		return found_by<T>(klo_pop_front, &this->raw_);
	}

	void clear()
	{
		check(klo_clear(current.task, &this->raw_));
	}

	auto begin() const
	{
		return walk<void, T>(this->raw_, 0).begin();
	}

	auto end() const
	{
		return walk<void, T>().end();
	}
};

/* A container as a value: a change to one copy is not seen in another. */
template <class Self, class Calls> class container : public Calls
{
public:
	using calls = Calls;

	container() = default;

	explicit container(value &&owned) noexcept : Calls(std::move(owned))
	{
	}

	/* An empty one. Only a cache takes a size, in bytes. */
	static Self make(size_t max_bytes = 0)
	{
		return Self(made_by(klo_container_new, type<Self>(), max_bytes));
	}
};

class no_calls : public value
{
protected:
	no_calls() = default;
	explicit no_calls(value &&owned) noexcept : value(std::move(owned))
	{
	}
};

template <class T, class = void> struct calls_of {
	using type = no_calls;
};

template <class T> struct calls_of<T, std::void_t<typename T::calls>> {
	using type = typename T::calls;
};

template <class T> constexpr bool is_plain_struct = traits<T>::is_plain && !std::is_arithmetic_v<T>;

} /* namespace detail */

template <class K, class V> struct map : detail::container<map<K, V>, detail::map_calls<K, V>> {
	using map::container::container;

	static std::string spell(detail::declarations &known)
	{
		return detail::spell_generic<K, V>("map", known);
	}
};

template <class K, class V>
struct sorted_map : detail::container<sorted_map<K, V>, detail::sorted_map_calls<K, V>> {
	using sorted_map::container::container;

	static std::string spell(detail::declarations &known)
	{
		return detail::spell_generic<K, V>("sorted_map", known);
	}
};

template <class K, class V>
struct cache : detail::container<cache<K, V>, detail::cache_calls<K, V>> {
	using cache::container::container;

	static std::string spell(detail::declarations &known)
	{
		return detail::spell_generic<K, V>("cache", known);
	}
};

template <class T> struct deque : detail::container<deque<T>, detail::deque_calls<T>> {
	using deque::container::container;

	static std::string spell(detail::declarations &known)
	{
		return detail::spell_generic<T>("deque", known);
	}
};

/* A [T] that stays in the heap, where a std::vector<T> is copied. */
template <class T> struct array : detail::container<array<T>, detail::array_calls<T>> {
	using array::container::container;

	static std::string spell(detail::declarations &known)
	{
		return detail::traits<std::vector<T>>::spell(known);
	}

	static array make(const std::vector<T> &elements = {})
	{
		return array(detail::traits<std::vector<T>>::make(elements));
	}

	/* The rest is for buffers: numbers and plain structs. Numbers start with any bits. */
	static array buffer(size_t length, size_t alignment = 16)
	{
		klo_value made;
		void *first;

		require_buffer();
		detail::check(klo_buffer_new_aligned(detail::current.task, type<array>(), length,
						     alignment, &made, &first));
		return array(value(made));
	}

	const T *data() const
	{
		const void *first;

		require_buffer();
		detail::check(klo_view(detail::current.task, this->raw_, &first));
		return static_cast<const T *>(first);
	}

	/* The elements may be written until the array is next used. */
	T *edit()
	{
		void *first;

		require_buffer();
		detail::check(klo_edit(detail::current.task, &this->raw_, &first));
		return static_cast<T *>(first);
	}

	const T *begin() const
	{
		return data();
	}

	const T *end() const
	{
		return data() + this->size();
	}

private:
	static void require_buffer()
	{
		static_assert(detail::traits<std::vector<T>>::is_buffer(),
			      "only numbers and plain structs are used in place");
	}
};

/* A plain struct, read where it lies in the heap. To a run it is just a T. */
template <class T> class view : public value
{
	static_assert(detail::is_plain_struct<T>, "only a plain struct is read in place");

public:
	view() = default;

	explicit view(value &&owned) noexcept : value(std::move(owned))
	{
	}

	static std::string spell(detail::declarations &known)
	{
		return detail::traits<T>::spell(known);
	}

	const T *operator->() const noexcept
	{
		return reinterpret_cast<const T *>(raw_.bits);
	}

	const T &operator*() const noexcept
	{
		return *operator->();
	}
};

/* A new plain struct in the heap, all zeros, to fill in place and send. Nobody else can see it. */
template <class T> class loan
{
	static_assert(detail::is_plain_struct<T>, "only a plain struct is filled in place");

public:
	loan()
	{
		klo_value made;
		void *data;

		detail::check(
			klo_plain_new(detail::current.task, type<T>(), sizeof(T), &made, &data));
		value_ = value(detail::by_words(made));
	}

	loan(loan &&) noexcept = default;
	loan &operator=(loan &&) noexcept = default;

	T *operator->() const noexcept
	{
		return reinterpret_cast<T *>(value_.raw().bits);
	}

	T &operator*() const noexcept
	{
		return *operator->();
	}

	/* Ends the writing. */
	operator view<T>() &&noexcept
	{
		return view<T>(std::move(value_));
	}

private:
	template <class> friend class sender;
	value value_;
};

namespace detail
{

template <class T> inline constexpr bool is_key<view<T>> = is_key<T>;

/* Is an @Owner a temporary that owns a T? */
template <class Owner, class T>
inline constexpr bool stands_for = std::is_same_v<Owner, view<T>> ||
				   (std::is_same_v<Owner, T> && std::is_base_of_v<value, T>);

} /* namespace detail */

/* A variable that processes share. One that holds a container has its calls too, each of them atomic. */
template <class T> class cell : public detail::calls_of<T>::type
{
	using base = typename detail::calls_of<T>::type;

public:
	cell() = default;

	explicit cell(value &&owned) noexcept : base(std::move(owned))
	{
	}

	static std::string spell(detail::declarations &known)
	{
		return detail::spell_generic<T>("cell", known);
	}

	static cell make(detail::argument<T> first)
	{
		return cell(detail::made_by(klo_cell_new, type<cell>(),
					    detail::raw(detail::lend<T>(first))));
	}

	T load() const
	{
		klo_value content;

		if constexpr (detail::is_plain_struct<T>) {
			return detail::traits<T>::read(this->raw_);
		} else {
			detail::check(klo_cell_get(detail::current.task, this->raw_, &content));
			return detail::take<T>(content);
		}
	}

	void store(detail::argument<T> content) const
	{
		detail::check(klo_cell_set(detail::current.task, this->raw_,
					   detail::raw(detail::lend<T>(content))));
	}

	/* Stores @content if the cell's value equals @expected, and says whether it did. */
	bool compare_set(detail::argument<T> expected, detail::argument<T> content) const
	{
		return detail::check(klo_cell_compare_set(detail::current.task, this->raw_,
							  detail::raw(detail::lend<T>(expected)),
							  detail::raw(detail::lend<T>(content))));
	}

	/* Gives the sum, and throws on an overflow. */
	[[gnu::always_inline]] int64_t operator+=(int64_t amount) const
	{
		int64_t sum;

		static_assert(std::is_integral_v<T> && std::is_signed_v<T> && sizeof(T) == 8,
			      "+= needs a cell<int64_t>");
		detail::check(klo_cell_add(detail::current.task, this->raw_, amount, &sum));
		return sum;
	}
};

/* A lock block on any number of cells. It is undone at the end of its scope, unless it was committed. */
class lock
{
public:
	template <class... Ts>
	[[nodiscard]] explicit lock(const cell<Ts> &...cells) : lock(forever, cells...)
	{
	}

	/* Throws with ETIMEDOUT, or EAGAIN for no_wait. */
	template <class... Ts> [[nodiscard]] explicit lock(timeout limit, const cell<Ts> &...cells)
	{
		const std::array<klo_value, sizeof...(Ts)> all = { cells.raw()... };

		detail::check(klo_begin(detail::current.task, all.data(), all.size(), limit.ns()));
	}

	lock(const lock &) = delete;
	lock &operator=(const lock &) = delete;

	~lock()
	{
		if (!is_open_)
			return;
		klo_rollback(detail::current.task);
		end();
	}

	/* False if the time ran out in the wait for room in a channel. The block has committed even so. */
	bool commit(timeout for_room = forever)
	{
		if (!is_open_)
			throw error(EINVAL, "invalid",
				    "this lock block has been committed already");

		const int status = detail::check(
			for_room.ns() == KLO_FOREVER ?
				klo_commit(detail::current.task) :
				klo_commit_within(detail::current.task, for_room.ns()));

		end();
		return !status;
	}

	/* How many undone blocks have had the latest message that this one has received. */
	int64_t attempts() const
	{
		return detail::check(klo_attempts(detail::current.task));
	}

private:
	void end() noexcept
	{
		is_open_ = false;
		if (__builtin_expect(detail::current.has_unreleased, 0))
			detail::retry_releases();
	}

	bool is_open_ = true;
};

/* The sending end of a channel or a broadcast. A send to one that is closed throws with EPIPE. */
template <class T> class sender : public value
{
public:
	/* False if the time ran out. */
	bool send(detail::argument<T> message, timeout limit = forever) const
	{
		if constexpr (detail::is_plain_struct<T>) {
			return send_many(&message, 1, limit);
		} else if constexpr (detail::can_lend<T> && !std::is_base_of_v<value, T>) {
			return sent(detail::traits<T>::lend(message), limit);
		} else {
			value own = detail::traits<T>::make(message);

			return hand_over(own, limit);
		}
	}

	/* For plain structs. Gives how many it sent before the time ran out or the channel closed. */
	size_t send_many(const T *messages, size_t count, timeout limit = forever) const
	{
		static_assert(detail::is_plain_struct<T>, "only plain structs are sent in batches");
		const int64_t done = klo_send_plain(detail::current.task, raw_, messages, sizeof(T),
						    count, limit.ns());

		return done >= 0 || detail::in_time(done) ? static_cast<size_t>(done) : 0;
	}

	/* These two give their value away. The message is null once it is sent, and otherwise stays as it was. */
	template <class Plain, class = std::enable_if_t<std::is_same_v<Plain, T>>>
	bool send(loan<Plain> &&message, timeout limit = forever) const
	{
		return hand_over(message.value_, limit);
	}

	template <class Owner, class = std::enable_if_t<detail::stands_for<Owner, T>>>
	bool send(Owner &&message, timeout limit = forever) const
	{
		return hand_over(message, limit);
	}

	void close() const
	{
		detail::check(klo_close(detail::current.task, raw_));
	}

protected:
	sender() = default;
	explicit sender(value &&owned) noexcept : value(std::move(owned))
	{
	}

private:
	bool sent(klo_value message, timeout limit) const
	{
		return detail::in_time(klo_send(detail::current.task, raw_, message, limit.ns()));
	}

	bool hand_over(value &message, timeout limit) const
	{
		if (!sent(message.raw(), limit))
			return false;
		message.release();
		return true;
	}
};

/* The receiving end of a channel or a subscription. A `for` takes messages until it is closed. */
template <class T, class Base> class receiver : public Base
{
	struct next {
		const receiver *source;

		std::optional<T> operator()() const
		{
			return source->recv();
		}
	};

public:
	/* Nothing if the time ran out, or if it is closed and drained. */
	std::optional<T> recv(timeout limit = forever) const
	{
		if constexpr (detail::is_plain_struct<T>) {
			T message;

			return recv_many(&message, 1, limit) ? std::optional<T>(message) :
							       std::nullopt;
		} else {
			return receive<T>(limit);
		}
	}

	/* For plain structs: one as recv() would give, and those that are ready behind it. */
	size_t recv_many(T *messages, size_t most, timeout limit = forever) const
	{
		static_assert(detail::is_plain_struct<T>, "only plain structs come in batches");
		const int64_t count = klo_recv_plain(detail::current.task, this->raw_, messages,
						     sizeof(T), most, limit.ns());

		if (count < 0 && (count == -EPIPE || !detail::in_time(count)))
			return 0;
		return static_cast<size_t>(count);
	}

	/* recv() for a plain struct, which is then read where it lies in the heap. */
	template <class Plain = T>
	std::optional<view<Plain>> recv_view(timeout limit = forever) const
	{
		static_assert(std::is_same_v<Plain, T>);
		return receive<view<Plain>>(limit);
	}

	auto begin() const
	{
		return detail::stream_iterator<T, next>(next{ this });
	}

	auto end() const
	{
		return detail::stream_iterator<T, next>();
	}

protected:
	receiver() = default;
	explicit receiver(value &&owned) noexcept : Base(std::move(owned))
	{
	}

private:
	template <class As> std::optional<As> receive(timeout limit) const
	{
		klo_value message;
		const int status = klo_recv(detail::current.task, this->raw_, &message, limit.ns());

		if (status && (status == -EPIPE || !detail::in_time(status)))
			return std::nullopt;
		return detail::take<As>(detail::by_words(message));
	}
};

template <class T> class channel : public receiver<T, sender<T>>
{
public:
	channel() = default;

	explicit channel(value &&owned) noexcept : receiver<T, sender<T>>(std::move(owned))
	{
	}

	static std::string spell(detail::declarations &known)
	{
		return detail::spell_generic<T>("chan", known);
	}

	static channel make(size_t capacity)
	{
		return channel(detail::made_by(klo_channel_new, type<channel>(), capacity));
	}

	size_t size() const
	{
		return static_cast<size_t>(
			detail::check(klo_length(detail::current.task, this->raw_)));
	}

	bool is_closed() const
	{
		return detail::check(klo_is_closed(detail::current.task, this->raw_));
	}
};

/* Only the thread that subscribed may use it. Destroying it ends the subscription. */
template <class T> class subscription : public receiver<T, detail::no_calls>
{
public:
	subscription() = default;

	explicit subscription(value &&owned) noexcept
	    : receiver<T, detail::no_calls>(std::move(owned))
	{
	}

	static std::string spell(detail::declarations &known)
	{
		return detail::spell_generic<T>("subscription", known);
	}

	int64_t missed() const
	{
		return detail::check(klo_missed(detail::current.task, this->raw_));
	}
};

template <class T> class broadcast : public sender<T>
{
public:
	broadcast() = default;

	explicit broadcast(value &&owned) noexcept : sender<T>(std::move(owned))
	{
	}

	static std::string spell(detail::declarations &known)
	{
		return detail::spell_generic<T>("broadcast", known);
	}

	/* Senders wait for a slow subscriber. */
	static broadcast make(size_t capacity)
	{
		return broadcast(detail::made_by(klo_broadcast_new, type<broadcast>(), capacity,
						 KLO_SENDER_WAITS));
	}

	/* A slow subscriber misses messages, and a new one first gets the last @history. */
	static broadcast lossy(size_t capacity, size_t history = 0)
	{
		return broadcast(detail::made_by(klo_lossy_broadcast_new, type<broadcast>(),
						 capacity, history));
	}

	subscription<T> subscribe() const
	{
		return subscription<T>(detail::made_by(klo_subscribe, this->raw_));
	}
};

struct departure {
	int64_t pid;
	bool killed;
};

KLO_STRUCT_AS(departure, "Departure", "pid, killed", pid, killed)

/* News of each member that leaves the run from now on. */
inline subscription<departure> departures()
{
	return subscription<departure>(detail::made_by(klo_departures));
}

/* A set of things to wait for. Each add() gives the number by which wait() names it. */
class watch
{
public:
	watch()
	{
		detail::check(klo_watch_new(detail::current.task, &watch_));
	}

	watch(const watch &) = delete;
	watch &operator=(const watch &) = delete;

	~watch()
	{
		if (detail::current.task)
			klo_watch_close(detail::current.task, watch_);
	}

	int add(const value &source, klo_event event)
	{
		return detail::check(
			klo_watch_add(detail::current.task, watch_, source.raw(), event));
	}

	void remove(int number)
	{
		detail::check(klo_watch_remove(detail::current.task, watch_, number));
	}

	/* Nothing if the time ran out. */
	std::optional<int> wait(timeout limit = forever)
	{
		const int ready = klo_watch_wait(detail::current.task, watch_, nullptr, limit.ns());

		return detail::in_time(ready) ? std::optional<int>(ready) : std::nullopt;
	}

	/* Arms it, and gives the descriptor that an event makes readable. */
	int fd()
	{
		return detail::check(klo_watch_fd(detail::current.task, watch_));
	}

private:
	klo_watch *watch_ = nullptr;
};

/* A closure: a script's, or a native() one. */
template <class Signature> class function;

template <class Result, class... Parameters> class function<Result(Parameters...)> : public value
{
public:
	function() = default;

	/* Whoever made the closure, this process can then run it. */
	explicit function(value &&owned) : value(std::move(owned))
	{
		detail::check(klo_use_engine(detail::current.task, KLO_ENGINE_AUTO));
	}

	static std::string spell(detail::declarations &known)
	{
		const std::string parameters = detail::spell_list<Parameters...>(known);

		return "fn(" + parameters + ") -> " + detail::traits<Result>::spell(known);
	}

	Result operator()(detail::argument<Parameters>... arguments) const
	{
		return call(forever, detail::lend<Parameters>(arguments)...);
	}

	/* Throws with ETIMEDOUT if the closure has not returned in time. */
	Result within(timeout limit, detail::argument<Parameters>... arguments) const
	{
		return call(limit, detail::lend<Parameters>(arguments)...);
	}

private:
	template <class... Lent> Result call(timeout limit, const Lent &...lent) const
	{
		const std::array<klo_value, sizeof...(Lent)> all = { detail::raw(lent)... };
		klo_value result;

		detail::check(limit.ns() == KLO_FOREVER ?
				      klo_call(detail::current.task, raw_, all.data(), all.size(),
					       &result) :
				      klo_call_timed(detail::current.task, raw_, all.data(),
						     all.size(), &result, limit.ns()));
		if constexpr (!std::is_void_v<Result>)
			return detail::take<Result>(result);
	}
};

namespace detail
{

/* Text that a native function only borrows is a std::string to its callers. */
template <class T>
using owning = std::conditional_t<std::is_same_v<std::decay_t<T>, std::string_view>, std::string,
				  std::decay_t<T>>;

/* A native function may run on a thread of the library, whose task no klo::task stands for. */
class rebinding
{
public:
	rebinding(klo_task *caller, uint64_t opening) noexcept
	{
		if (caller != current.task)
			current = { caller, opening, false };
	}

	rebinding(const rebinding &) = delete;
	rebinding &operator=(const rebinding &) = delete;

	~rebinding()
	{
		if (current.task != outer_.task)
			current = outer_;
	}

private:
	const binding outer_ = current;
};

/* A callable with these parameters, of which the first @Captures are its closure's captures. */
template <class Callable, size_t Captures, class Result, class... Parameters>
struct native_function {
	template <size_t I>
	using parameter = std::decay_t<std::tuple_element_t<I, std::tuple<Parameters...>>>;
	using captures = std::make_index_sequence<Captures>;
	using arguments = std::make_index_sequence<sizeof...(Parameters) - Captures>;

	template <size_t... I>
	static function<owning<Result>(owning<parameter<Captures + I>>...)>
		typed(std::index_sequence<I...>);
	using closure = decltype(typed(arguments()));

	Callable callable;
	uint64_t opening;

	template <size_t... C, size_t... A>
	Result call([[maybe_unused]] const klo_frame *frame, std::index_sequence<C...>,
		    std::index_sequence<A...>)
	{
		return callable(traits<parameter<C>>::read(frame->captures[C])...,
				traits<parameter<Captures + A>>::read(frame->args[A])...);
	}

	/* A klo::error goes on with its own code. The library deals with any other exception. */
	static int enter(klo_task *caller, klo_frame *frame)
	{
		auto &self = *static_cast<native_function *>(frame->data);
		const rebinding bound(caller, self.opening);

		try {
			if constexpr (std::is_void_v<Result>)
				self.call(frame, captures(), arguments());
			else
				frame->result = traits<owning<Result>>::make(
							self.call(frame, captures(), arguments()))
							.release();
			return 0;
		} catch (const error &failure) {
			if (std::strcmp(failure.what(), klo_error_message(caller)) != 0)
				throw;
			return -failure.number();
		}
	}

	template <size_t... C> static std::string spell_captures(std::index_sequence<C...>)
	{
		declarations known;
		std::string list;

		((list += "_" + std::to_string(C) + ": ",
		  list += traits<parameter<C>>::spell(known) + ","),
		 ...);
		return known.text + "|" + list + "|";
	}

	template <size_t... C, class... Given>
	static closure make(const klo_function *registered, std::index_sequence<C...>,
			    const Given &...given)
	{
		const auto made = [&](const auto &...lent) {
			const std::array<klo_value, Captures> all = { raw(lent)... };

			return closure(
				made_by(klo_closure_new, registered, all.data(), all.size()));
		};

		return made(lend<owning<parameter<C>>>(given)...);
	}
};

template <class Callable, size_t Captures, class Result, class... Parameters>
native_function<Callable, Captures, Result, Parameters...>
	native_for(std::function<Result(Parameters...)>);

/* A registration has no end, and threads of the library may call it while the program exits. */
inline void keep_for_ever(std::shared_ptr<void> object)
{
	static auto &kept = *new std::forward_list<std::shared_ptr<void>>;
	static std::mutex guard;
	const std::lock_guard<std::mutex> held(guard);

	kept.push_front(std::move(object));
}

} /* namespace detail */

/*
 * Registers a lambda or a function in this process under @name, which a script's `extern fn` may also
 * use, and gives a closure of it. Its first parameters take @captures, which go with the closure to
 * any process. What the lambda itself captures stays in this one.
 */
template <class Callable, class... Captures>
auto native(const std::string &name, Callable callable, const Captures &...captures)
{
	using function_type = decltype(detail::native_for<Callable, sizeof...(Captures)>(
		std::function(callable)));
	const auto self = std::make_shared<function_type>(
		function_type{ std::move(callable), detail::current.opening });
	const std::string layout =
		function_type::spell_captures(typename function_type::captures());
	const klo_native described = { name.c_str(),
				       type_text<typename function_type::closure>().c_str(),
				       sizeof...(Captures) ? layout.c_str() : nullptr,
				       function_type::enter, self.get() };
	const klo_function *registered;

	detail::keep_for_ever(self);
	detail::check(klo_register(detail::current.task, &described, &registered));
	return function_type::make(registered, typename function_type::captures(), captures...);
}

/* A closure that runs elsewhere. Only the thread that started it may use this. */
template <class Result> class job : public value
{
public:
	job() = default;

	explicit job(value &&owned) noexcept : value(std::move(owned))
	{
	}

	static std::string spell(detail::declarations &known)
	{
		return detail::spell_generic<Result>("task", known);
	}

	/* Throws the job's own error, or with ETIMEDOUT. */
	Result get(timeout limit = forever) const
	{
		klo_value result;

		detail::check(klo_await(detail::current.task, raw_, &result, limit.ns()));
		if constexpr (!std::is_void_v<Result>)
			return detail::take<Result>(result);
	}

	void cancel() const
	{
		detail::check(klo_cancel(detail::current.task, raw_));
	}
};

/* Forks workers, by default one for each CPU. They know the natives that are registered by now. */
inline void start_workers(unsigned int count = 0)
{
	detail::check(klo_start_workers(detail::current.task, count));
}

/* Runs it in a worker process. An anonymous run starts those by itself, and a named one does not. */
template <class Result> job<Result> submit(const function<Result()> &closure)
{
	return job<Result>(detail::made_by(klo_submit, closure.raw()));
}

/* Runs it on another thread. */
template <class Result> job<Result> spawn(const function<Result()> &closure)
{
	return job<Result>(detail::made_by(klo_spawn, closure.raw()));
}

/* A value from the C API as a T. It throws with EPROTOTYPE, naming the difference, if it is none. */
template <class T> T cast(const value &any)
{
	detail::made_by(klo_array_new, type<std::vector<T>>(), any.raw(), size_t{ 1 });
	return detail::traits<T>::read(any.raw());
}

/* Gives a value a name, in place of any that had it. */
template <class T> void publish(const std::string &name, const T &content)
{
	detail::check(klo_publish(detail::current.task, name.c_str(),
				  detail::traits<T>::make(content).raw()));
}

/* Gives whichever value has the name: @content, unless another was first. */
template <class T> T publish_once(const std::string &name, const T &content)
{
	return detail::take<T>(detail::made_by(klo_publish_once, name.c_str(),
					       detail::traits<T>::make(content).raw())
				       .release());
}

/* Nothing if there is no such name. A value of another type throws with EPROTOTYPE. */
template <class T> std::optional<T> find(const std::string &name)
{
	return detail::found_by<T>(klo_lookup, name.c_str(), type<T>());
}

/* The same, but a missing name throws with ENOENT. */
template <class T> T lookup(const std::string &name)
{
	return detail::take<T>(detail::made_by(klo_lookup, name.c_str(), type<T>()).release());
}

/* False if there was no such name. */
inline bool unpublish(const std::string &name)
{
	return detail::found(klo_unpublish(detail::current.task, name.c_str()));
}

/* A script's `shared var`. If it is new, it starts as zero or empty. */
template <class T> cell<T> shared(const std::string &name)
{
	return cell<T>(
		detail::made_by(klo_shared, name.c_str(), type_text<T>().c_str(), klo_null()));
}

template <class T> cell<T> shared(const std::string &name, detail::argument<T> first)
{
	return cell<T>(detail::made_by(klo_shared, name.c_str(), type_text<T>().c_str(),
				       detail::raw(detail::lend<T>(first))));
}

/* A program, compiled and loaded. Closures that came from it outlive this. */
class script
{
public:
	explicit script(const std::string &path) : script(path, nullptr, 0)
	{
	}

	/* From text. @path names it, and anchors its imports. */
	script(const std::string &path, std::string_view source)
	    : script(path, source.empty() ? "" : source.data(), source.size())
	{
	}

	/* Runs its statements, and gives its exit status. */
	int run() const
	{
		return detail::check(klo_main(detail::current.task, module_.get()));
	}

	/* One of its top-level functions. */
	template <class Signature> function<Signature> get(const std::string &name) const
	{
		return cast<function<Signature>>(
			detail::made_by(klo_export, module_.get(), name.c_str()));
	}

private:
	script(const std::string &path, const char *source, size_t length)
	{
		klo_script *compiled;
		klo_module *loaded;
		int status = klo_compile(path.c_str(), source, length, &compiled);

		if (status < 0)
			detail::raise(status, nullptr);
		status = klo_load(detail::current.task, compiled, &loaded);
		klo_script_free(compiled);
		detail::check(status);
		module_.reset(loaded);
	}

	struct releaser {
		void operator()(klo_module *loaded) const noexcept
		{
			if (detail::current.task)
				klo_module_release(detail::current.task, loaded);
		}
	};

	std::unique_ptr<klo_module, releaser> module_;
};

} /* namespace klo */

#endif
