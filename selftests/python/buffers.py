# SPDX-License-Identifier: MIT
"""Buffers and plain structs, as numpy sees them."""

from typing import Any

import klosure
import numpy
from common import Case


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
