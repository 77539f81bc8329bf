/* SPDX-License-Identifier: MIT */
/*
 * The base of <klosure.hpp>: errors, the owner of a value, and how each C++ type is spelt, passed
 * and read. Nothing in klo::detail is for direct use.
 */
#ifndef KLOSURE_TYPES_HPP
#define KLOSURE_TYPES_HPP

#include <klosure.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

/*
 * KLO_STRUCT(Order, id, price) makes a struct known, in its own namespace. It lists every field in
 * order. Leaving one out, or naming one that is not there, does not compile.
 */
#define KLO_STRUCT(type, ...) KLO_STRUCT_AS(type, #type, #__VA_ARGS__, __VA_ARGS__)

/* The same where scripts spell the struct as @name, and its fields as in the list @names. */
#define KLO_STRUCT_AS(type, name, names, ...)                                 \
	inline auto klo_describe(type *klo_object)                            \
	{                                                                     \
		struct klo_fields : type {                                    \
			auto klo_tie()                                        \
			{                                                     \
				return std::tie(__VA_ARGS__);                 \
			}                                                     \
		};                                                            \
		if (klo_object) {                                             \
			[[maybe_unused]] auto &[__VA_ARGS__] = *klo_object;   \
		}                                                             \
		return ::klo::detail::description<klo_fields>{ name, names }; \
	}

namespace klo
{

/* What every failed call throws. what() names the cause. */
class error : public std::runtime_error
{
public:
	error(int number, const char *code, const char *message)
	    : std::runtime_error(message), number_(number), code_(code)
	{
	}

	/* An errno, such as EPROTOTYPE. */
	int number() const noexcept
	{
		return number_;
	}

	/* As a script sees it, such as "type_mismatch". */
	std::string_view code() const noexcept
	{
		return code_;
	}

private:
	int number_;
	const char *code_;
};

namespace detail
{

/* The thread's task. Each opening of a run has a number, since a type is good for just one run. */
struct binding {
	klo_task *task;
	uint64_t opening;
	bool has_unreleased;
};

inline thread_local binding current;

/* Cells that could not be released yet, because the thread's open block holds them. */
inline std::vector<klo_value> &unreleased()
{
	static thread_local std::vector<klo_value> cells;

	return cells;
}

[[noreturn, gnu::cold, gnu::noinline]] inline void raise(int64_t status, klo_task *task)
{
	throw error(static_cast<int>(-status), task ? klo_error_code(task) : "invalid",
		    klo_error_message(task));
}

[[noreturn, gnu::cold, gnu::noinline]] inline void raise_from_task(int64_t status)
{
	if (!current.task)
		throw error(EINVAL, "invalid", "this thread has no klo::task");
	raise(status, current.task);
}

template <class Status> Status check(Status status)
{
	if (__builtin_expect(status < 0, 0))
		raise_from_task(status);
	return status;
}

/* False if a key is missing, a container is empty or a cursor is at its end. */
inline bool found(int status)
{
	return status != -ENOENT && !check(status);
}

inline bool in_time(int64_t status)
{
	return status != -ETIMEDOUT && status != -EAGAIN && check(status) >= 0;
}

inline void release(klo_value raw) noexcept
{
	if (!current.task || klo_release(current.task, raw) != -EBUSY)
		return;
	try {
		unreleased().push_back(raw);
		current.has_unreleased = true;
	} catch (const std::bad_alloc &) {
		return; /* The share lasts until the process leaves the run. */
	}
}

inline void retry_releases() noexcept
{
	current.has_unreleased = false;
	for (const klo_value cell : std::exchange(unreleased(), {}))
		release(cell);
}

} /* namespace detail */

/* Owns a value of any type. A copy takes a share of its own. */
class value
{
public:
	value() noexcept = default;

	/* Takes over a value that a C call gave. */
	explicit value(klo_value raw) noexcept : raw_(raw)
	{
	}

	value(const value &other) : raw_(other.raw_)
	{
		if (is_held())
			detail::check(klo_hold(detail::current.task, other.raw_, &raw_));
	}

	value(value &&other) noexcept : raw_(other.release())
	{
	}

	value &operator=(value other) noexcept
	{
		std::swap(raw_, other.raw_);
		return *this;
	}

	~value()
	{
		if (is_held())
			detail::release(raw_);
	}

	/* A share of a value that is only lent, or a copy of C text. */
	static value hold(klo_value lent)
	{
		klo_value held;

		detail::check(klo_hold(detail::current.task, lent, &held));
		return value(held);
	}

	/* For the C API. The value stays this object's. */
	klo_value raw() const noexcept
	{
		return raw_;
	}

	/* Hands the share to the caller, and leaves null. */
	klo_value release() noexcept
	{
		return std::exchange(raw_, klo_null());
	}

protected:
	klo_value raw_ = klo_null();

private:
	bool is_held() const noexcept
	{
		return (raw_.ticket & KLO__FORM_MASK) == KLO__HELD;
	}
};

namespace detail
{

template <class> inline constexpr bool never = false;

/*
 * How a T crosses over. Each specialisation has:
 *
 *	is_plain	whether it may be a field of a plain struct
 *	spell()		its text, after adding the declarations that this needs
 *	make()		a value that stands by itself
 *	read()		the T in a value that it only borrows
 *
 * and may have lend(): a cheaper value, which is good while the T is.
 */
template <class T, class = void> struct traits {
	static_assert(never<T>, "Klosure has no such type; describe a struct with KLO_STRUCT()");
};

struct declarations {
	std::string text;
	std::vector<std::string> declared;
};

template <class... Ts> std::string spell_list([[maybe_unused]] declarations &known)
{
	std::string list;

	((list += list.empty() ? "" : ", ", list += traits<Ts>::spell(known)), ...);
	return list;
}

template <class T, class = void> inline constexpr bool can_lend = false;
template <class T>
inline constexpr bool can_lend<T, std::void_t<decltype(&traits<T>::lend)>> = true;

/* What a call takes for a T. Text need not be copied into a std::string. */
template <class T>
using argument = std::conditional_t<std::is_same_v<T, std::string>, std::string_view, const T &>;

/* Keep the result until the call has returned, and pass its raw(). */
template <class T> auto lend(argument<T> from)
{
	if constexpr (can_lend<T>)
		return traits<T>::lend(from);
	else
		return traits<T>::make(from);
}

inline klo_value raw(klo_value lent) noexcept
{
	return lent;
}
inline klo_value raw(const value &owned) noexcept
{
	return owned.raw();
}

/* The T in a value that a call has given. */
template <class T> T take(klo_value given)
{
	static_assert(!std::is_same_v<T, std::string_view>,
		      "the text would be gone: use std::string");
	if constexpr (std::is_base_of_v<value, T>)
		return T(value(given));
	else if constexpr (std::is_arithmetic_v<T>)
		return traits<T>::read(given);
	else
		return traits<T>::read(value(given).raw());
}

} /* namespace detail */

/* T as klo_type_from() reads it, with the declarations of its structs. */
template <class T> const std::string &type_text()
{
	static const std::string text = [] {
		detail::declarations known;
		const std::string type = detail::traits<T>::spell(known);

		return known.text + type;
	}();

	return text;
}

/* T in the run of the thread's task. */
template <class T> const klo_type *type()
{
	static thread_local uint64_t opening;
	static thread_local const klo_type *known;

	if (opening != detail::current.opening || !known) {
		known = klo_type_from(detail::current.task, type_text<T>().c_str());
		if (!known)
			detail::raise_from_task(-EINVAL);
		opening = detail::current.opening;
	}
	return known;
}

namespace detail
{

struct scalar {
	uint8_t kind;
	const char *name;
};

/* A `char` is a u8 on every CPU, and a char32_t is a script's `char`. */
template <class T> constexpr scalar scalar_of()
{
	constexpr bool is_signed = std::is_signed_v<T> && !std::is_same_v<T, char>;

	static_assert(sizeof(T) <= 8, "Klosure's numbers have at most 64 bits");
	if (std::is_same_v<T, bool>)
		return { KLO_KIND_BOOL, "bool" };
	if (std::is_same_v<T, char32_t>)
		return { KLO_KIND_CHAR, "char" };
	if (std::is_floating_point_v<T>)
		return sizeof(T) == 4 ? scalar{ KLO_KIND_FLOAT32, "f32" } :
					scalar{ KLO_KIND_FLOAT64, "float" };
	switch (sizeof(T)) {
	case 1:
		return is_signed ? scalar{ KLO_KIND_INT8, "i8" } : scalar{ KLO_KIND_UINT8, "u8" };
	case 2:
		return is_signed ? scalar{ KLO_KIND_INT16, "i16" } :
				   scalar{ KLO_KIND_UINT16, "u16" };
	case 4:
		return is_signed ? scalar{ KLO_KIND_INT32, "i32" } :
				   scalar{ KLO_KIND_UINT32, "u32" };
	default:
		return is_signed ? scalar{ KLO_KIND_INT64, "int" } :
				   scalar{ KLO_KIND_UINT64, "u64" };
	}
}

template <class T> struct traits<T, std::enable_if_t<std::is_arithmetic_v<T>>> {
	static constexpr bool is_plain = !std::is_same_v<T, char32_t>;

	static std::string spell(declarations &)
	{
		return scalar_of<T>().name;
	}

	/* Both targets are little-endian. */
	static klo_value lend(T number) noexcept
	{
		uint64_t bits = 0;

		if constexpr (std::is_integral_v<T> && !std::is_same_v<T, char>)
			bits = static_cast<uint64_t>(+number);
		else
			std::memcpy(&bits, &number, sizeof(number));
		return klo_scalar(scalar_of<T>().kind, bits);
	}

	static value make(T number) noexcept
	{
		return value(lend(number));
	}

	static T read(klo_value from) noexcept
	{
		T number;

		std::memcpy(&number, &from.bits, sizeof(number));
		return number;
	}
};

template <> struct traits<void> {
	static std::string spell(declarations &)
	{
		return "()";
	}
};

template <class T>
struct traits<T, std::enable_if_t<std::is_same_v<T, std::string> ||
				  std::is_same_v<T, std::string_view>>> {
	static constexpr bool is_plain = false;

	static std::string spell(declarations &)
	{
		return "str";
	}

	static klo_value lend(std::string_view text) noexcept
	{
		return klo_text(text.data(), text.size());
	}

	static value make(std::string_view text)
	{
		return value::hold(lend(text));
	}

	static T read(klo_value from)
	{
		const void *bytes;
		const int64_t length = check(klo_view(current.task, from, &bytes));

		return T(static_cast<const char *>(bytes), static_cast<size_t>(length));
	}
};

template <class T> inline constexpr bool is_optional = false;
template <class T> inline constexpr bool is_optional<std::optional<T>> = true;

template <class T> struct traits<std::optional<T>> {
	static_assert(!is_optional<T>, "an optional of an optional needs the C API");
	static constexpr bool is_plain = false;

	static std::string spell(declarations &known)
	{
		return "(" + traits<T>::spell(known) + ")?";
	}

	static value make(const std::optional<T> &from)
	{
		return from ? traits<T>::make(*from) : value();
	}

	static std::optional<T> read(klo_value from)
	{
		if (klo_kind(from) == KLO_KIND_NULL)
			return std::nullopt;
		return traits<T>::read(from);
	}
};

/* A plain struct or a fixed array, which crosses as its bytes. */
template <class T> struct as_bytes {
	static constexpr bool is_plain = true;

	static klo_value lend(const T &from) noexcept
	{
		return klo_plain(&from, sizeof(T));
	}

	static value make(const T &from)
	{
		klo_value made;
		void *data;

		check(klo_plain_new(current.task, type<T>(), sizeof(T), &made, &data));
		std::memcpy(data, &from, sizeof(T));
		return value(made);
	}

	/* @from may also be a cell. */
	static void read_into(klo_value from, T &to)
	{
		check(klo_plain_read(current.task, from, &to, sizeof(T)));
	}
};

template <class T> struct as_copied_bytes : as_bytes<T> {
	static T read(klo_value from)
	{
		T copy;

		as_bytes<T>::read_into(from, copy);
		return copy;
	}
};

template <class T, size_t N> std::string spell_fixed(declarations &known)
{
	static_assert(traits<T>::is_plain, "a fixed array holds numbers, bools or plain structs");
	return "[" + traits<T>::spell(known) + "; " + std::to_string(N) + "]";
}

template <class T, size_t N> struct traits<T[N]> : as_bytes<T[N]> {
	static std::string spell(declarations &known)
	{
		return spell_fixed<T, N>(known);
	}
};

template <class T, size_t N> struct traits<std::array<T, N>> : as_copied_bytes<std::array<T, N>> {
	static std::string spell(declarations &known)
	{
		return spell_fixed<T, N>(known);
	}
};

template <class T> void read_member(klo_value record, int64_t index, T &to)
{
	klo_value member;

	check(klo_get(current.task, record, klo_int(index), &member));
	if constexpr (std::is_array_v<T>)
		traits<T>::read_into(value(member).raw(), to);
	else
		to = take<T>(member);
}

/* Any other struct, and a tuple, crosses a field at a time. */
template <class... Fields> value make_record(const klo_type *record, const Fields &...fields)
{
	const auto made = [&](const auto &...lent) {
		const klo_value members[] = { raw(lent)... };
		klo_value result;

		check(klo_record_new(current.task, record, 0, members, sizeof...(lent), &result));
		return value(result);
	};

	return made(lend<Fields>(fields)...);
}

template <class Tie> void read_record(klo_value record, Tie &&tie)
{
	int64_t index = 0;

	std::apply([&](auto &...fields) { (read_member(record, index++, fields), ...); }, tie);
}

template <class Tuple, class... Ts> struct as_tuple {
	static_assert(sizeof...(Ts) > 1, "a tuple has at least two elements");
	static constexpr bool is_plain = false; /* std::tuple has a layout of its own */

	static std::string spell(declarations &known)
	{
		return "(" + spell_list<Ts...>(known) + ")";
	}

	static value make(const Tuple &from)
	{
		return std::apply(
			[](const Ts &...each) { return make_record(type<Tuple>(), each...); },
			from);
	}

	static Tuple read(klo_value from)
	{
		Tuple tuple;

		read_record(from, tuple);
		return tuple;
	}
};

template <class... Ts> struct traits<std::tuple<Ts...>> : as_tuple<std::tuple<Ts...>, Ts...> {
};
template <class A, class B> struct traits<std::pair<A, B>> : as_tuple<std::pair<A, B>, A, B> {
};

/* What KLO_STRUCT() gives. @Fields derives from the struct, and ties its fields by name. */
template <class Fields> struct description {
	using fields = Fields;
	const char *name;
	std::string_view names;
};

template <class T>
using fields_of = typename decltype(klo_describe(static_cast<T *>(nullptr)))::fields;

template <class Tie> inline constexpr bool all_plain = false;
template <class... Ts>
inline constexpr bool all_plain<std::tuple<Ts &...>> = (traits<Ts>::is_plain && ...);

template <class T>
inline constexpr bool has_plain_fields =
	all_plain<decltype(std::declval<fields_of<T> &>().klo_tie())>;

/* Keys are integers, bools, characters, text, and structs, tuples and fixed arrays of those. */
template <class T, class = void>
inline constexpr bool is_key = std::is_integral_v<T> || std::is_same_v<T, std::string>;
template <class T, size_t N> inline constexpr bool is_key<T[N]> = is_key<T>;
template <class T, size_t N> inline constexpr bool is_key<std::array<T, N>> = is_key<T>;
template <class A, class B> inline constexpr bool is_key<std::pair<A, B>> = is_key<A> &&is_key<B>;
template <class... Ts>
inline constexpr bool is_key<std::tuple<Ts...>> = (is_key<std::remove_reference_t<Ts>> && ...);
template <class T>
inline constexpr bool is_key<T, std::void_t<fields_of<T>, std::enable_if_t<std::is_class_v<T>>>> =
	is_key<decltype(std::declval<fields_of<T> &>().klo_tie())>;

template <class T> struct as_record {
	static constexpr bool is_plain = false;

	static value make(const T &from)
	{
		fields_of<T> copy{ from };

		return std::apply(
			[](const auto &...each) { return make_record(type<T>(), each...); },
			copy.klo_tie());
	}

	static T read(klo_value from)
	{
		fields_of<T> record{};

		read_record(from, record.klo_tie());
		return std::move(static_cast<T &>(record));
	}
};

/* Writes a struct's fields, and checks that they lie where C would put those of that list. */
struct field_speller {
	declarations &known;
	std::string_view names;
	const char *start;
	std::string text = {};
	size_t end = 0, alignment = 1;
	bool is_as_in_c = true;

	template <class Field> void add(const Field &field)
	{
		const size_t length = std::min(names.find(','), names.size());

		text += std::string(names.substr(0, length)) + ": " + traits<Field>::spell(known) +
			",";
		names.remove_prefix(std::min(length + 1, names.size()));
		end = (end + alignof(Field) - 1) / alignof(Field) * alignof(Field);
		is_as_in_c = is_as_in_c &&
			     reinterpret_cast<const char *>(std::addressof(field)) == start + end;
		end += sizeof(Field);
		alignment = std::max(alignment, alignof(Field));
	}
};

template <class T>
struct traits<T, std::void_t<fields_of<T>, std::enable_if_t<std::is_class_v<T>>>>
    : std::conditional_t<has_plain_fields<T>, as_copied_bytes<T>, as_record<T>> {
	static_assert(!has_plain_fields<T> || std::is_trivially_copyable_v<T>,
		      "a plain struct is copied as bytes");

	static std::string spell(declarations &known)
	{
		const auto described = klo_describe(static_cast<T *>(nullptr));
		std::string name = described.name;

		if (std::find(known.declared.begin(), known.declared.end(), name) !=
		    known.declared.end())
			return name;
		known.declared.push_back(name);

		const auto sample = std::make_unique<fields_of<T>>();
		field_speller fields{ known, described.names,
				      reinterpret_cast<const char *>(sample.get()) };

		std::apply([&](const auto &...each) { (fields.add(each), ...); },
			   sample->klo_tie());
		if (has_plain_fields<T> && !fields.is_as_in_c)
			throw error(EPROTOTYPE, "type_mismatch",
				    ("the fields of " + name +
				     " are out of order in KLO_STRUCT(), or are packed or aligned")
					    .c_str());
		if (has_plain_fields<T> && alignof(T) > fields.alignment)
			known.text += "align(" + std::to_string(alignof(T)) + ") ";
		known.text += "struct " + name + " { " + fields.text + " } ";
		return name;
	}
};

template <class T> struct traits<std::vector<T>> {
	static constexpr bool is_plain = false;

	static std::string spell(declarations &known)
	{
		return "[" + traits<T>::spell(known) + "]";
	}

	static constexpr bool is_buffer()
	{
		return traits<T>::is_plain && !std::is_same_v<T, bool>;
	}

	static value make(const std::vector<T> &from)
	{
		klo_value array;
		void *data;

		if constexpr (is_buffer()) {
			check(klo_buffer_new(current.task, type<std::vector<T>>(), from.size(),
					     &array, &data));
			std::copy(from.begin(), from.end(), static_cast<T *>(data));
			return value(array);
		}
		check(klo_array_new(current.task, type<std::vector<T>>(), klo_null(), 0, &array));
		try {
			for (argument<T> each : from)
				check(klo_push(current.task, &array, raw(lend<T>(each))));
		} catch (...) {
			release(array);
			throw;
		}
		return value(array);
	}

	static std::vector<T> read(klo_value from)
	{
		const int64_t length = check(klo_length(current.task, from));
		std::vector<T> all;
		const void *data;
		klo_value each;

		if constexpr (is_buffer()) {
			check(klo_view(current.task, from, &data));
			return { static_cast<const T *>(data),
				 static_cast<const T *>(data) + length };
		}
		all.reserve(static_cast<size_t>(length));
		for (int64_t i = 0; i < length; i++) {
			check(klo_get(current.task, from, klo_int(i), &each));
			all.push_back(take<T>(each));
		}
		return all;
	}
};

/* The classes of <klosure.hpp> that own a value spell themselves. */
template <class T> struct traits<T, std::enable_if_t<std::is_base_of_v<value, T>>> {
	static constexpr bool is_plain = false;

	static std::string spell(declarations &known)
	{
		return T::spell(known);
	}

	static klo_value lend(const T &from) noexcept
	{
		return from.raw();
	}

	static value make(const T &from)
	{
		return from;
	}

	static T read(klo_value from)
	{
		return T(value::hold(from));
	}
};

} /* namespace detail */
} /* namespace klo */

#endif
