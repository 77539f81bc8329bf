# SPDX-License-Identifier: MIT
"""What each built-in must give, by Python's own numbers, strings and containers.

To add one, add a row to CASES: the IDs in builtin_list.h that it checks, a block of Klosure on the
variables a, b and c, a Python function of the same operands, and a source for each operand.
"""

import bisect
import ctypes
import io
import itertools
import math
import re
import struct
from collections import deque
from collections.abc import Callable
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_UP, Decimal, DecimalException, Overflow
from typing import Any

import values as v
from values import DECIMAL128, EXACT, Char, Raises, Source

Reference = Callable[..., object]
NUMERAL = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


class Case:
    def __init__(self, builtins: str, code: str, reference: Reference, *sources: Source) -> None:
        self.builtins = builtins.split()
        self.code = code
        self.reference = reference
        self.sources = sources


def require(condition: bool, code: str = "out_of_range") -> None:
    if not condition:
        raise Raises(code)


def pair(items: list[int]) -> list[int]:
    require(len(items) == 2)
    return items


def libm(name: str) -> Reference:
    """Python's `math` raises where IEEE 754 gives an infinity or a NaN, so this asks C."""
    function = getattr(ctypes.CDLL("libm.so.6"), name)
    function.restype = ctypes.c_double
    return lambda *operands: function(*map(ctypes.c_double, operands))


def float_to_whole(rounding: str) -> Reference:
    return lambda a: float(Decimal(a).to_integral_value(rounding))


def arithmetic(operation: Callable[[Decimal, Decimal], Decimal]) -> Reference:
    def reference(a: Decimal, b: Decimal) -> Decimal:
        try:
            return operation(a, b)
        except Overflow:
            raise Raises("overflow") from None
        except DecimalException:
            raise Raises("divide_by_zero") from None

    return reference


def parse_int(a: str) -> int | None:
    return int(a) if re.fullmatch(r"[-+]?[0-9]+", a) and -(2**63) <= int(a) < 2**63 else None


def parse_radix(a: str, radix: int) -> int | None:
    require(2 <= radix <= 36)
    try:
        number = int(a, radix)
    except ValueError:
        return None
    return number if -(2**63) <= number < 2**63 else None


def in_radixes(bits: int) -> Reference:
    return lambda a: "{0:x} {0:X} {0:o} {0:010b} {0:6x}".format(a % 2**bits)


def bit_counts(bits: int) -> Reference:
    def reference(a: int) -> list[int]:
        digits = f"{a % 2**bits:0{bits}b}"
        return [digits.count("1"), bits - len(digits.lstrip("0")), bits - len(digits.rstrip("0"))]

    return reference


def wrapped(a: int) -> list[int]:
    kinds = (ctypes.c_int8, ctypes.c_uint16, ctypes.c_int32, ctypes.c_int64)
    return [kind(a).value for kind in kinds]


def stepped(a: int, b: int, step: int) -> list[list[int]]:
    require(step >= 1)
    return [[*range(a, b)[::step]], [*range(a, b + 1)[::step][::-1]], [*range(a, b)[::-1][::step]]]


def reread(given: str, wanted: str) -> Reference:
    return lambda a: struct.unpack(wanted, struct.pack(given, a))[0]


def unpack(layout: str) -> Reference:
    def reference(a: list[int], at: int) -> object:
        return struct.unpack(layout, bytes(part(a, at, at + struct.calcsize(layout))))[0]

    return reference


def parse_decimal(a: str) -> Decimal | None:
    try:
        return DECIMAL128.create_decimal(a) if NUMERAL.fullmatch(a) else None
    except Overflow:
        return None


def float_to_decimal(a: float) -> Decimal:
    require(math.isfinite(a))
    return Decimal(repr(a).removesuffix(".0"))


def decimal_to_float(a: Decimal) -> float:
    require(math.isfinite(float(a)))
    return float(a) if a else 0.0


def decimal_to_integer(low: int, high: int) -> Reference:
    def reference(a: Decimal) -> int:
        require(low - 1 < a < high + 1)
        return int(a)

    return reference


def order(a: Any, b: Any) -> list[bool]:
    return [a < b, a <= b, a == b]


def part(a: Any, start: int, end: int) -> Any:
    require(0 <= start <= end <= len(a))
    return a[start:end]


def str_slice(a: str, start: int, end: int) -> str:
    bounds = {len(a[:count].encode()) for count in range(len(a) + 1)}
    require(start in bounds and end in bounds)
    return str(part(a.encode(), start, end).decode())


def str_find_from(text: str, needle: str, start: int) -> int | None:
    require(0 <= start <= len(text.encode()))
    starts = (i for i in range(len(text) + 1) if text.startswith(needle, i))
    return next((at for i in starts if (at := len(text[:i].encode())) >= start), None)


def str_find(a: str, b: str) -> int | None:
    return a.encode().find(b.encode()) if b in a else None


def str_repeat(a: str, count: int) -> str:
    require(count >= 0)
    return a * count


def lines(a: str) -> list[str]:
    text = io.StringIO(a.removeprefix("\ufeff"), newline="\n")
    return [re.sub(r"\r?\n", "", line) for line in text]


def from_utf8(a: list[int]) -> str | None:
    try:
        return bytes(a).decode()
    except UnicodeDecodeError:
        return None


def classes(a: str) -> list[bool]:
    return [a.isascii() and a.isdigit(), a.isalpha(), a in v.WHITE_SPACE]


def insert(a: list[object], at: int, x: object) -> list[object]:
    return [a, [*part(a, 0, at), x, *a[at:]]]


def remove(a: list[object], at: int) -> list[object]:
    return [a, part(a, at, at + 1), a[:at] + a[at + 1 :]]


def swap(a: list[object], i: int, j: int) -> list[object]:
    require(min(i, j) >= 0 and max(i, j) < len(a))
    swapped = a[:]
    swapped[i], swapped[j] = a[j], a[i]
    return [a, swapped]


def reserve(a: list[object], count: int) -> list[object]:
    require(count >= 0)
    return a


def total(a: list[int]) -> int:
    require(all(-128 <= so_far < 128 for so_far in itertools.accumulate(a)), "overflow")
    return sum(a)


def repeat(a: object, count: int) -> list[object]:
    require(count >= 0)
    return [a] * count


def churn(keys: list[Any]) -> list[object]:
    """The reference for CHURN."""
    counts: dict[Any, int] = {}
    seen: list[object] = []
    for step, key in enumerate(keys):
        if step % 3 == 2:
            seen.append(counts.pop(key, -1))
        else:
            counts[key] = counts.get(key, 0) + step
        seen.append(int(keys[step // 2] in counts))
    return [*seen, len(counts), *(counts[key] for key in sorted(counts)), *sorted(counts.values())]


CHURN = """
    var counts: map<KEY, int> = map();
    var seen: [int] = [];
    for step in 0..a.len() {
        let key = a[step];
        if step % 3 == 2 { seen.push(counts.remove(key) ?? -1); }
        else { counts[key] = (counts.get(key) ?? 0) + step; }
        seen.push(counts.has(a[step / 2]) as int);
    }
    seen.push(counts.len());
    var keys = counts.keys();
    keys.sort();
    for key in keys { seen.push(counts[key]); }
    var held: [int] = [];
    for _, count in counts { held.push(count); }
    assert(held == counts.values());
    held.sort();
    for count in held { seen.push(count); }
    seen"""


def nearest(keys: list[Any]) -> list[object]:
    """The reference for NEAREST."""
    held = sorted(set(keys[::2]))
    seen: list[object] = [min(held, default=None), max(held, default=None)]
    for low, high in zip(keys[1::2], keys[::2], strict=False):
        seen.append(max((key for key in held if key <= low), default=None))
        seen.append(min((key for key in held if key >= low), default=None))
        seen.extend(key for key in reversed(held) if low <= key < high)
    return seen


NEAREST = """
    var counts: sorted_map<KEY, int> = sorted_map();
    for step in 0..(a.len() + 1) / 2 { counts.entry(a[2 * step], 0) += 1; }
    var seen = [counts.first_key(), counts.last_key()];
    for step in 0..a.len() / 2 {
        let low = a[2 * step + 1];
        seen.push(counts.floor_key(low));
        seen.push(counts.ceiling_key(low));
        for key, _ in counts.range(low, a[2 * step]).rev() { seen.push(key); }
    }
    seen"""


def both_ends(numbers: list[int]) -> list[object]:
    """The reference for BOTH_ENDS."""
    queue: deque[int] = deque()
    seen: list[object] = []
    for number in numbers:
        if number > 2:
            queue.append(number)
        elif number > -5:
            queue.appendleft(number)
        elif number == -5:
            queue.clear()
        elif queue:
            seen.append(queue.pop() if number % 2 else queue.popleft())
    return [*seen, *queue]


BOTH_ENDS = """
    var queue: deque<int> = deque();
    var seen: [int] = [];
    for number in a {
        if number > 2 { queue.push(number); }
        else if number > -5 { queue.push_front(number); }
        else if number == -5 { queue.clear(); }
        else if let taken = (if number % 2 != 0 { queue.pop() } else { queue.pop_front() }) {
            seen.push(taken);
        }
    }
    for number in queue { seen.push(number); }
    seen"""
# With room for every entry, a cache is a map.
ROOMY = "var c: cache<int, int> = cache(100000); for x in a { c[x] = x; } c.len()"


def on_containers(names: str) -> str:
    return " ".join(f"CONTAINER_{name}" for name in names.split())


MAP_BUILTINS = on_containers("NEW HAS GET KEYS VALUES INSERT REMOVE EDGE VALUES_BETWEEN")
SORTED_BUILTINS = on_containers(
    "ENSURE FIRST_KEY LAST_KEY FLOOR_KEY CEILING_KEY POSITION KEYS_BETWEEN"
)
SORT = "var xs = a; xs.sort(); xs"
RADIXES = 'f"{a:x} {a:X} {a:o} {a:010b} {a:6x}"'
BIT_COUNTS = "[a.count_ones(), a.leading_zeros(), a.trailing_zeros()]"
WRAPPED = "[a as% i8 as int, a as% u16 as int, a as% i32 as int, a as% int]"
STEPPED = """var seen: [[int]] = [[], [], []];
    for i in (a..b).step(c) { seen[0].push(i); }
    for i in (a..=b).step(c).rev() { seen[1].push(i); }
    for i in (a..b).rev().step(c) { seen[2].push(i); }
    seen"""
WIDTHS = ((v.INT, 64), (v.U64, 64), (v.I8, 8), (v.integer("u32", 32, signed=False), 32))
LAYOUTS = {"u16": "H", "i16": "h", "u32": "I", "i32": "i", "u64": "Q", "i64": "q"}
LAYOUTS |= {"f32": "f", "f64": "d"}

CASES = [
    # Any value
    Case("EQUAL", "a == b", lambda a, b: a == b, *[v.array(v.text(1, "aé"), 2)] * 2),
    Case("COMPARE", "[a < b, a <= b, a == b]", order, *[v.either(v.STR, v.NEEDLE)] * 2),
    Case("COMPARE", "[a < b, a <= b, a == b]", order, v.DECIMAL, v.DECIMAL),
    Case("LENGTH", "a.len()", lambda a: len(a.encode()), v.STR),
    *(
        Case("TO_STR", "to_str(a)", v.show, source)
        for source in (v.INT, v.U64, v.I8, v.FLOAT, v.DECIMAL, v.array(v.STR), v.array(v.CHAR))
    ),
    Case("", 'f"{a:.0} {a:.2} {a:012.3}"', lambda a: f"{a:z.0f} {a:z.2f} {a:z012.3f}", v.DECIMAL),
    Case("", 'f"{a:.0} {a:.20}"', lambda a: f"{a:.0f} {a:.20f}".replace("nan", "NaN"), v.FLOAT),
    Case("", 'f"{a:9}|{a:>9}|{a:é^9}"', lambda a: f"{a:9}|{a:>9}|{a:é^9}", v.text(12, "aé€😀")),
    Case("", 'f"{a:9}|{a:<9}|{a:09}"', lambda a: f"{a:9}|{a:<9}|{a:09}", v.INT),
    # Floats
    Case("POW", "pow(a, b)", libm("pow"), v.FLOAT, v.FLOAT),
    Case("FLOAT_REM", "a % b", libm("fmod"), v.FLOAT, v.FLOAT),
    *(
        Case(name.upper(), f"{name}(a)", libm(name), v.FLOAT)
        for name in ("exp", "log", "sin", "cos", "sqrt")
    ),
    Case("FLOOR", "floor(a)", float_to_whole(ROUND_FLOOR), v.FLOAT),
    Case("CEIL", "ceil(a)", float_to_whole(ROUND_CEILING), v.FLOAT),
    Case("ROUND", "round(a)", float_to_whole(ROUND_HALF_UP), v.FLOAT),
    # Bits
    Case("SAME_BITS", "a.to_bits()", reread("d", "Q"), v.NUMBER),
    Case("SAME_BITS", "float::from_bits(a)", reread("Q", "d"), v.U64),
    Case("SAME_BITS", "(a as f32).to_bits()", reread("f", "I"), v.between(-(10**9), 10**9)),
    *(Case("FORMAT_RADIX", RADIXES, in_radixes(bits), source) for source, bits in WIDTHS),
    *(Case("", WRAPPED, wrapped, source) for source, _ in WIDTHS),
    *(Case("", BIT_COUNTS, bit_counts(bits), source) for source, bits in WIDTHS),
    *(
        Case(
            "",
            f"a.{name}_{order}(b)" + " as float" * (name == "f32"),
            unpack(mark + layout),
            v.array(v.BYTE, 20),
            v.SMALL,
        )
        for name, layout in LAYOUTS.items()
        for order, mark in (("le", "<"), ("be", ">"))
    ),
    # Ranges
    Case("", STEPPED, stepped, v.between(-9, 3), v.between(-3, 9), v.SMALL),
    # Parsing
    Case("PARSE_INT", "parse_int(a)", parse_int, v.NUMERAL),
    Case("PARSE_RADIX", "parse_int(a, b)", parse_radix, v.DIGITS, v.between(0, 38)),
    Case("PARSE_RADIX", "parse_int(a, 16)", lambda a: parse_radix(a, 16), v.HEX_NEAR_BOUNDS),
    Case(
        "PARSE_FLOAT",
        "parse_float(a)",
        lambda a: float(a) if NUMERAL.fullmatch(a) else None,
        v.NUMERAL,
    ),
    Case("PARSE_DECIMAL", "parse_decimal(a)", parse_decimal, v.NUMERAL),
    # Decimals
    Case("DECIMAL_ADD", "a + b", arithmetic(DECIMAL128.add), v.DECIMAL, v.DECIMAL),
    Case("DECIMAL_SUB", "a - b", arithmetic(DECIMAL128.subtract), v.DECIMAL, v.DECIMAL),
    Case("DECIMAL_MUL", "a * b", arithmetic(DECIMAL128.multiply), v.DECIMAL, v.DECIMAL),
    Case("DECIMAL_DIV", "a / b", arithmetic(DECIMAL128.divide), v.DECIMAL, v.DECIMAL),
    Case("DECIMAL_REM", "a % b", arithmetic(EXACT.remainder), v.DECIMAL, v.DECIMAL),
    Case("DECIMAL_NEG", "-a", Decimal.copy_negate, v.DECIMAL),
    Case("DECIMAL_ABS", "abs(a)", Decimal.copy_abs, v.DECIMAL),
    Case("DECIMAL_FLOOR", "floor(a)", lambda a: a.to_integral_value(ROUND_FLOOR), v.DECIMAL),
    Case("DECIMAL_CEIL", "ceil(a)", lambda a: a.to_integral_value(ROUND_CEILING), v.DECIMAL),
    Case("DECIMAL_ROUND", "round(a)", DECIMAL128.to_integral_value, v.DECIMAL),
    *(Case("TO_DECIMAL", "a as decimal", Decimal, source) for source in (v.INT, v.U64, v.I8)),
    Case("TO_DECIMAL", "a as decimal", float_to_decimal, v.FLOAT),
    Case("FROM_DECIMAL", "a as float", decimal_to_float, v.DECIMAL),
    Case("FROM_DECIMAL", "a as int", decimal_to_integer(-(2**63), 2**63 - 1), v.DECIMAL),
    Case("FROM_DECIMAL", "a as u64", decimal_to_integer(0, 2**64 - 1), v.DECIMAL),
    Case("FROM_DECIMAL", "a as i8", decimal_to_integer(-128, 127), v.DECIMAL),
    # Strings
    Case("STR_JOIN_TWO", "a + b", lambda a, b: a + b, v.STR, v.STR),
    Case("STR_APPEND", 'var s = ""; for x in a { s += x; } s', "".join, v.array(v.STR)),
    Case("STR_CHARS", "a.chars()", lambda a: [*map(Char, a)], v.STR),
    Case("STR_SPLIT", "a.split(b)", lambda a, b: re.split(re.escape(b), a), v.HAYSTACK, v.NEEDLE),
    Case("STR_WORDS", "a.split()", lambda a: re.findall(f"[^{v.WHITE_SPACE}]+", a), v.STR),
    Case("STR_TRIM", "a.trim()", lambda a: a.strip(v.WHITE_SPACE), v.STR),
    Case("STR_LOWER", "a.lower()", str.lower, v.STR),
    Case("STR_UPPER", "a.upper()", str.upper, v.STR),
    Case("STR_CONTAINS", "a.contains(b)", lambda a, b: b in a, v.HAYSTACK, v.NEEDLE),
    Case("STR_STARTS_WITH", "a.starts_with(b)", str.startswith, v.HAYSTACK, v.NEEDLE),
    Case("STR_SLICE", "a.slice(b, c)", str_slice, v.STR, v.SMALL, v.between(0, 24)),
    Case("STR_JOIN", "a.join(b)", lambda a, b: b.join(a), v.array(v.STR), v.NEEDLE),
    Case("STR_APPEND_CHAR", 'var s = ""; for x in a { s += x; } s', "".join, v.array(v.CHAR, 40)),
    Case("STR_FIND", "a.find(b)", str_find, v.HAYSTACK, v.NEEDLE),
    Case("STR_FIND_FROM", "a.find(b, c)", str_find_from, v.HAYSTACK, v.NEEDLE, v.SMALL),
    Case("STR_ENDS_WITH", "a.ends_with(b)", str.endswith, v.HAYSTACK, v.NEEDLE),
    Case("STR_REPLACE", "a.replace(b, c)", str.replace, v.HAYSTACK, v.NEEDLE, v.NEEDLE),
    Case("STR_REPEAT", "a.repeat(b)", str_repeat, v.NEEDLE, v.between(-1, 20)),
    Case("STR_LINES", "a.lines()", lines, v.text(12, "a\r\n", "é\n", "\ufeffa\n")),
    Case("STR_BYTE", "a.byte(b)", lambda a, b: part(a.encode(), b, b + 1)[0], v.STR, v.SMALL),
    Case(
        "STR_CHAR_AT STR_CHAR_END",
        "var all: [char] = []; for c in a { all.push(c); } all == a.chars()",
        lambda _: True,
        v.STR,
    ),
    Case("STR_BYTES", "a.bytes()", lambda a: [*a.encode()], v.STR),
    Case("FROM_UTF8", "from_utf8(a)", from_utf8, v.NEARLY_UTF8),
    Case(
        "CHAR_IS_LETTER CHAR_IS_SPACE",
        "a.chars().map(|c| [c.is_digit(), c.is_alpha(), c.is_space()])",
        lambda a: [*map(classes, a)],
        v.STR,
    ),
    # Fixed arrays
    Case("FIXED_REPEAT FIXED_TO_ARRAY", "[a; 19] as [i8; 19] as [i8]", lambda a: [a] * 19, v.I8),
    Case("FIXED_FROM_ARRAY", "a as [i8; 2]", pair, v.array(v.I8, 3)),
    Case(
        "SOLID_NEW SOLID_STORE",
        """var xs = [([a; 17] as [i8; 17], b); 2];
        xs[1] = ([b; 17], a);
        xs.map(|x| [x.0[16], x.1])""",
        lambda a, b: [[a, b], [b, a]],
        v.I8,
        v.I8,
    ),
    # Arrays
    Case("ARRAY_WITH_ROOM", "a.map(|s| s + s)", lambda a: [s + s for s in a], v.array(v.NEEDLE)),
    *(Case("ARRAY_REPEAT", "[a; b]", repeat, source, v.SMALL) for source in (v.I8, v.NEEDLE)),
    *(
        case
        for x in (v.I8, v.NEEDLE)
        for xs in [v.array(x, 20)]
        for case in (
            Case("ARRAY_SLICE", "a.slice(b, c)", part, xs, v.SMALL, v.between(0, 12)),
            Case("ARRAY_CONTAINS", "a.contains(b)", lambda a, b: b in a, xs, x),
            Case("ARRAY_PUSH", "var xs = a; xs.push(b); [a, xs]", lambda a, b: [a, [*a, b]], xs, x),
            Case("ARRAY_POP", "var xs = a; xs.pop()", lambda a: a[-1] if a else None, xs),
            Case("ARRAY_REVERSE", "var xs = a; xs.reverse(); xs", lambda a: a[::-1], xs),
            Case("ARRAY_INSERT", "var xs = a; xs.insert(b, c); [a, xs]", insert, xs, v.SMALL, x),
            Case("ARRAY_REMOVE", "var xs = a; [a, [xs.remove(b)], xs]", remove, xs, v.SMALL),
            Case("ARRAY_SWAP", "var xs = a; xs.swap(b, c); [a, xs]", swap, xs, v.SMALL, v.SMALL),
            Case("ARRAY_RESERVE", "var xs = a; xs.reserve(b); xs", reserve, xs, v.SMALL),
            Case("ARRAY_CLEAR", "var xs = a; xs.clear(); [a, xs]", lambda a: [a, []], xs),
            Case(
                "ARRAY_EXTEND",
                "var xs = a + b + a; xs.extend(xs); xs += b; [a, xs]",
                lambda a, b: [a, (a + b + a) * 2 + b],
                xs,
                xs,
            ),
            Case("", "[a.first(), a.last()]", lambda a: [a[0], a[-1]] if a else [None] * 2, xs),
            Case("", "a.index_of(b)", lambda a, b: a.index(b) if b in a else None, xs, x),
            Case(
                "",
                "[a.any(|x| x < b), a.all(|x| x < b)]",
                lambda a, b: [any(y < b for y in a), all(y < b for y in a)],
                xs,
                x,
            ),
            Case(
                "",
                "var xs = a; xs.sort(); xs.partition_point(|x| x < b)",
                lambda a, b: bisect.bisect_left(sorted(a), b),
                xs,
                x,
            ),
        )
    ),
    *(Case("ARRAY_SORT", SORT, sorted, v.array(x, 70)) for x in (v.INT, v.U64, v.I8, v.CHAR)),
    Case("ARRAY_SORT", SORT, sorted, v.array(v.text(10, "ab", "aé\0"), 40)),
    # Equal numbers may come in any order, so these hide the sign of a zero and a decimal's scale.
    Case(
        "ARRAY_SORT",
        SORT + ".map(|x| x + 0.0)",
        lambda a: sorted(x + 0.0 for x in a if not math.isnan(x)) + [*filter(math.isnan, a)],
        v.array(v.FLOAT, 40),
    ),
    Case(
        "ARRAY_SORT",
        SORT + ".map(|x| a.filter(|y| y < x).len())",
        lambda a: [sum(y < x for y in a) for x in sorted(a)],
        v.array(v.DECIMAL, 20),
    ),
    Case(
        "",
        "var xs = a; xs.sort_by(|x, y| x % 4 < y % 4); xs",
        lambda a: sorted(a, key=lambda x: int(x) % 4),
        v.array(v.between(0, 99), 70),
    ),
    Case(
        "",
        "var xs = a; xs.sort_by_key(|x| (x % 4, x > 50)); xs",
        lambda a: sorted(a, key=lambda x: (int(x) % 4, x > 50)),
        v.array(v.between(0, 99), 70),
    ),
    Case("", "a.sum()", total, v.array(v.I8, 4)),
    # Containers
    *(
        Case(MAP_BUILTINS, CHURN.replace("KEY", key.type), churn, v.array(key, 60))
        for key in (v.either(v.INT, v.between(-9, 9)), v.NEEDLE)
    ),
    *(
        Case(SORTED_BUILTINS, NEAREST.replace("KEY", key.type), nearest, v.array(key, 60))
        for key in (v.either(v.INT, v.between(-9, 9)), v.NEEDLE)
    ),
    Case(
        on_containers("PUSH PUSH_FRONT POP POP_FRONT CLEAR"),
        BOTH_ENDS,
        both_ends,
        v.array(v.between(-9, 9), 60),
    ),
    Case("CONTAINER_BOUNDED", ROOMY, lambda a: len(set(a)), v.array(v.between(-9, 9), 60)),
]
