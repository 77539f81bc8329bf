# SPDX-License-Identifier: MIT
"""Buffers and plain structs, as numpy sees them."""

import ctypes
from typing import Any

import klosure
import numpy
from common import Case

QUOTE = """struct Side { size: u16, open: bool }
align(32) struct Quote { id: u8, price: float, name: [u8; 5], sides: [Side; 2],
    grid: [[i32; 2]; 3], at: int }"""
FIELDS = (7, 1.5, b"ACME", [(10, True), (20, False)], [[1, 2], [3, 4], [5, -6]], -9)


def view(value: Any) -> Any:
    return numpy.asarray(value)


def address(value: Any) -> int:
    return int(view(value).ctypes.data)


class Buffers(Case):
    def test_a_buffer_passes_with_no_copy(self) -> None:
        frames = self.site.channel("frames", "chan<[f32]>", 2)
        frame = self.site.buffer("[f32]", 1 << 20)
        view(frame)[:] = 1.5
        place = address(frame)
        frames.send(frame)
        self.assertRaisesRegex(klosure.Error, "given away", len, frame)
        frame = frames.recv()
        self.assertEqual((address(frame), view(frame).dtype), (place, numpy.float32))
        self.assertFalse(view(frame).flags.writeable)
        view(frame.edit())[:] *= 2
        self.assertEqual((address(frame), frame[-1]), (place, 3.0))

    def test_a_writable_view_keeps_it_from_being_shared(self) -> None:
        frames = self.site.channel("frames", "chan<[u8]>", 1)
        table = self.site.shared("table", "map<int, [[u8]]>")
        frame = self.site.buffer("[u8]", 4)
        part = view(frame)[1:]
        self.assertRaises(BufferError, frames.send, frame)
        self.assertRaises(BufferError, table.__setitem__, 0, [frame])
        self.assertRaises(BufferError, self.site.publish, "frame", frame)
        self.assertRaises(BufferError, frame.freeze)
        del part
        frames.send(b"full")
        self.assertFalse(frames.try_send(frame))
        frame[0] = 7
        table[0] = [frame]
        self.assertFalse(view(frame).flags.writeable)

    def test_an_edit_is_not_seen_through_another_share(self) -> None:
        frames = self.site.channel("frames", "chan<[u8]>", 1)
        kept = self.site.new("[u8]", b"abc")
        with memoryview(kept) as seen:
            frames.send(kept)
            self.assertRaises(BufferError, kept.edit)
            received = frames.recv().edit()
            memoryview(received)[0] = ord("x")
            self.assertEqual((bytes(seen), bytes(received)), (b"abc", b"xbc"))

    def test_every_number_has_its_dtype(self) -> None:
        for name in ["i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f32", "f64"]:
            given = numpy.arange(10, dtype=f"{name[0]}{int(name[1:]) // 8}")[::3]
            array = self.site.new(f"[{name}]", given)
            self.assertEqual((view(array).dtype, list(array)), (given.dtype, [0, 3, 6, 9]))

    def test_other_elements_are_converted_or_refused(self) -> None:
        self.assertEqual(self.site.new("[int]", numpy.array([1, 2], ">i8")), [1, 2])
        self.assertEqual(self.site.new("[float]", numpy.array([1, 2], "i8")), [1.0, 2.0])
        self.assertEqual(self.site.new("[bool]", numpy.array([True, False])), [True, False])
        self.assertRaises(ValueError, self.site.new, "[u8]", numpy.array([-1], "i1"))
        self.assertRaises(TypeError, self.site.new, "[int]", numpy.array([0.5]))
        self.assertRaises(BufferError, memoryview, self.site.new("[str]", []))
        self.assertRaisesRegex(BufferError, "`value`", memoryview, self.site.shared("b", "[u8]"))

    def test_a_view_outlives_the_close(self) -> None:
        with klosure.open() as run:
            numbers = view(run.new("[int]", range(1000)))
        self.assertEqual(numbers.sum(), 499500)


class PlainStructs(Case):
    def test_the_dtype_has_the_layout_of_c(self) -> None:
        class Side(ctypes.Structure):
            _fields_ = [("size", ctypes.c_uint16), ("open", ctypes.c_bool)]

        class Quote(ctypes.Structure):
            _fields_ = [
                ("id", ctypes.c_uint8),
                ("price", ctypes.c_double),
                ("name", ctypes.c_uint8 * 5),
                ("sides", Side * 2),
                ("grid", ctypes.c_int32 * 2 * 3),
                ("at", ctypes.c_int64),
            ]

        quotes = self.site.buffer(f"{QUOTE} [Quote]", 3, alignment=4096)
        fields = view(quotes).dtype.fields
        self.assertEqual(list(fields), [field[0] for field in Quote._fields_])
        for name, (dtype, offset) in fields.items():
            in_c = getattr(Quote, name)
            self.assertEqual((name, offset, dtype.itemsize), (name, in_c.offset, in_c.size))
        self.assertEqual((view(quotes).shape, address(quotes) % 4096), ((3,), 0))
        padded = self.site.buffer("align(64) struct Line { n: u8 } [Line]", 2)
        self.assertEqual(view(padded).strides, (64,))

    def test_numpy_and_a_script_see_the_same_fields(self) -> None:
        show = self.closure('|all: [Quote]| f"{all[1].grid[2][1]} {all[1].sides[1]}"', QUOTE)
        quotes = self.site.buffer(f"{QUOTE} [Quote]", 2)
        quotes[1] = FIELDS
        self.assertEqual(view(quotes)["name"][1].tobytes(), b"ACME\0")
        view(quotes)["sides"]["size"] += 1
        self.assertEqual(show(quotes), "-6 Side { size: 21, open: false }")
        self.assertEqual((quotes[1].at, bytes(quotes[1].name), quotes[0].price), (-9, b"ACME\0", 0))
        self.assertEqual(view(quotes[1].grid).tolist(), FIELDS[4])

    def test_one_struct_is_filled_in_place_and_sent(self) -> None:
        channel = self.site.channel(None, f"{QUOTE} chan<Quote>", 1)
        quote = self.site.buffer(QUOTE)
        quote.id = 3
        whole = view(quote)
        whole["price"] = 2.5
        self.assertRaises(BufferError, channel.send, quote)
        place = whole.ctypes.data
        del whole
        channel.send(quote)
        quote = channel.recv()
        self.assertEqual((quote.id, quote.price, address(quote)), (3, 2.5, place))
        self.assertRaisesRegex(TypeError, "snapshot", setattr, quote, "id", 4)

    def test_records_of_numpy_go_by_their_names(self) -> None:
        spelling = "struct P { x: u8, y: int } [P]"
        dtypes: list[Any] = [view(self.site.buffer(spelling, 0)).dtype, [("y", "i4"), ("x", "u1")]]
        for dtype in dtypes:
            given = numpy.zeros(4, dtype)[::2]
            given["x"], given["y"] = [1, 2], [3, 4]
            points = self.site.new(spelling, given)
            self.assertEqual([tuple(point) for point in points], [(1, 3), (2, 4)])

    def test_a_struct_as_a_key(self) -> None:
        table = self.site.shared("table", "struct K { name: [u8; 4] } map<K, int>", {(b"ab",): 1})
        self.assertEqual([bytes(key.name) for key in dict(table)], [b"ab\0\0"])

    def test_what_does_not_fit_is_refused(self) -> None:
        self.assertRaisesRegex(TypeError, "5 items", self.site.new, "[u8; 4]", b"hello")
        self.assertRaisesRegex(TypeError, "1 items", self.site.new, "[int; 2]", numpy.array([1]))
        self.assertRaisesRegex(TypeError, "`name`", self.site.buffer, "struct S { name: str }")
        self.assertRaisesRegex(TypeError, "length", self.site.buffer, "[u8]")
        self.assertRaisesRegex(klosure.Error, "power", self.site.buffer, "[u8]", 1, alignment=3)
        self.site.shared("point", "struct P { x: u8 }")
        self.assertRaisesRegex(TypeError, r"P\.x", self.site.shared, "point", "struct P { x: i8 }")
