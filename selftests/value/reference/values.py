# SPDX-License-Identifier: MIT
"""Klosure's values in Python: how each is drawn at random, written in a program and printed."""

import math
import struct
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from decimal import ROUND_HALF_EVEN, Context, Decimal, DivisionByZero, InvalidOperation, Overflow
from random import Random
from typing import Any

DECIMAL128 = Context(
    prec=34,
    rounding=ROUND_HALF_EVEN,
    Emin=-6143,
    Emax=6144,
    clamp=1,
    traps=[DivisionByZero, InvalidOperation, Overflow],
)
# Wide enough for the quotient of any two decimals.
EXACT = Context(prec=13000, rounding=ROUND_HALF_EVEN)
ESCAPES = {"\0": "\\0", "\t": "\\t", "\n": "\\n", "\r": "\\r", "\\": "\\\\"}


class Char(str):
    """A `char`."""


class Raises(Exception):
    """What a reference raises where the program must: the error's code."""


@dataclass(frozen=True)
class Source:
    """Random values of one type."""

    type: str
    draw: Callable[[Random], Any]


def quote(text: str, mark: str) -> str:
    def escape(c: str) -> str:
        if c == mark:
            return "\\" + c
        return ESCAPES.get(c, f"\\u{{{ord(c):x}}}" if unicodedata.category(c) == "Cc" else c)

    return mark + "".join(map(escape, text)) + mark


def show(value: object) -> str:
    """As `print` shows it inside a container."""
    match value:
        case None:
            return "null"
        case bool():
            return str(value).lower()
        case float():
            digits, _, exponent = repr(value).replace("nan", "NaN").partition("e")
            return f"{digits}e{int(exponent)}" if exponent else digits
        case Decimal():
            return f"{value:zf}"
        case str():
            return quote(value, "'" if isinstance(value, Char) else '"')
        case list():
            return f"[{', '.join(map(show, value))}]"
    return str(value)


def literal(value: object) -> str:
    match value:
        case float() if not math.isfinite(value):
            return f"{0 if math.isnan(value) else math.copysign(1, value)} / 0.0"
        case Decimal():
            return f"{value}d".replace("E", "e")
        case list():
            return f"[{', '.join(map(literal, value))}]"
    return show(value)


def integer(name: str, bits: int, signed: bool) -> Source:
    """Of every length, and often at a bound or next to a power of ten."""
    low, high = (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if signed else (0, 2**bits - 1)

    def draw(r: Random) -> int:
        size = r.getrandbits(r.randint(1, bits)) if r.randrange(4) else 10 ** r.randrange(21)
        return int(min(max(size * r.choice((1, -1)) + r.randint(-1, 1), low), high))

    return Source(name, draw)


def between(low: int, high: int) -> Source:
    return Source("int", lambda r: r.randint(low, high))


def draw_float(r: Random) -> float:
    sign = r.choice((1.0, -1.0))
    match r.randrange(6):
        case 0:
            return float(struct.unpack("d", r.randbytes(8))[0])
        case 1:
            return math.ldexp(sign, r.randint(-1074, 1023))
        case 2:
            return sign * r.randrange(2000) / r.choice((1, 2, 8, 100, 1000))
        case 3:
            return math.nextafter(sign * 10.0 ** r.randint(-7, 23), r.choice((0, math.inf)))
        case 4:
            return sign * r.choice((0, 0.49999999999999994, 1e-4, 1e16, 1e23, math.inf, math.nan))
    return r.uniform(-50, 50)


def draw_digits(r: Random, most: int) -> str:
    """Runs of 0 and 9, and halves, are where rounding goes wrong."""
    return "".join(r.choices(r.choice(("0123456789", "09", "9", "005")), k=r.randint(1, most)))


def draw_decimal(r: Random) -> Decimal:
    exponent = r.choice((-2, -2, 0, r.randint(-40, 10)))
    if not r.randrange(20):
        exponent = r.choice((-6176, -3088, 3055, 6111, r.randint(-6176, 6111)))
    return Decimal(f"{r.choice('+-')}{draw_digits(r, r.choice((4, 19, 34)))}e{exponent}")


def draw_numeral(r: Random) -> str:
    """A number's text, which now and then has a flaw."""
    text = r.choice(("", "", "-", "+")) + draw_digits(r, r.choice((3, 20, 45)))
    if not r.randrange(6):
        text = str(r.choice((1, -1)) * 2**63 + r.randint(-2, 2))
    if r.randrange(2):
        text += "." + draw_digits(r, r.choice((3, 25)))
    if not r.randrange(3):
        size = r.choice((r.randrange(25), r.randint(290, 345), r.randint(6100, 6220)))
        text += f"{r.choice('eE')}{r.choice(('', '-', '+'))}{size}"
    if not r.randrange(5):
        at = r.randint(0, len(text))
        text = text[:at] + r.choice(("", *" _.-ex\0٣")) + text[at + r.randrange(3) :]
    return text


def draw_nearly_utf8(r: Random) -> list[int]:
    """The flaws include what starts an overlong form, a surrogate and too high a code point."""
    data = [*"".join(r.choices("a\0é\u0800\ud7ff€😀\U0010ffff", k=r.randrange(12))).encode()]
    if data and r.randrange(2):
        data[r.randrange(len(data))] = r.choice((0x61, 0x80, 0x90, 0xA0, 0xC1, 0xE0, 0xED, 0xF4))
    return data


def is_settled(text: str) -> bool:
    """Python and utf8proc may know different versions of Unicode, but both know 3.2."""
    return all(unicodedata.ucd_3_2_0.category(c) != "Cn" for c in text)


WHITE_SPACE = "".join(c for c in map(chr, range(0x3001)) if c.isspace() and not "\x1c" <= c < " ")
CASED = "".join(
    c
    for c in map(chr, range(0x10500))
    if c.upper() != c.lower() and is_settled(c + c.upper() + c.lower())
)
ALPHABETS = (
    "ab",
    "ab, ",
    "".join(map(chr, range(128))),
    "aé€😀 ",
    "ab\x1c\x84\u200b" + WHITE_SPACE,
    "ΣΣΣΑa1 .':·\u0301\u00adʰªⅠßİ",
    CASED,
)


def text(most: int, *alphabets: str) -> Source:
    return Source("str", lambda r: "".join(r.choices(r.choice(alphabets), k=r.randint(0, most))))


def array(element: Source, most: int = 6) -> Source:
    return Source(
        f"[{element.type}]", lambda r: [element.draw(r) for _ in range(r.randint(0, most))]
    )


def either(*sources: Source) -> Source:
    return Source(sources[0].type, lambda r: r.choice(sources).draw(r))


INT = integer("int", 64, signed=True)
U64 = integer("u64", 64, signed=False)
I8 = integer("i8", 8, signed=True)
SMALL = between(-1, 6)
FLOAT = Source("float", draw_float)
NUMBER = Source("float", lambda r: 0.0 if math.isnan(x := draw_float(r)) else x)
BYTE = Source("u8", lambda r: r.choice((0, 0x7F, 0x80, 0xFF, r.randrange(256))))
NEARLY_UTF8 = Source("[u8]", draw_nearly_utf8)
HEX_NEAR_BOUNDS = Source("str", lambda r: f"{r.choice((1, -1)) * 2**63 + r.randint(-20, 20):x}")
DECIMAL = Source("decimal", draw_decimal)
NUMERAL = Source("str", draw_numeral)
CHAR = Source("char", lambda r: Char(r.choice(r.choice(ALPHABETS))))
STR = text(40, *ALPHABETS)
# These have so few letters that one is often found in another.
HAYSTACK = text(40, "ab", "aé,")
NEEDLE = text(3, "ab", "aé,")
DIGITS = text(14, "01", "-0123", "+179afAF", "19zZ", "1@[`{/:")
