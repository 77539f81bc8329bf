#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Looks up a published closure that takes ints, calls it, and prints its result.

For example:

    klosure eval --name demo 'shared var n = 0; publish("add", |k: int| { n += k; n })'
    ./call_closure.py demo add 5
"""

import ctypes
import sys
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_uint64, c_void_p

KLO_KIND_INT64 = 14
KLO_JOIN = 1
KLO_ENGINE_AUTO = 0
KLO_ANY_TYPE = 1


class Value(ctypes.Structure):
    """struct klo_value. A scalar's ticket is its kind."""

    _fields_ = [("bits", c_uint64), ("ticket", c_uint64)]


class Options(ctypes.Structure):
    """struct klo_options"""

    _fields_ = [
        ("name", c_char_p),
        ("mode", c_int),
        ("backend", c_int),
        ("heap_size", c_uint64),
        ("group", c_char_p),
        ("prefault", ctypes.c_bool),
    ]


lib = ctypes.CDLL("libklosure.so.1")
lib.klo_error_message.restype = c_char_p
lib.klo_lookup.argtypes = [c_void_p, c_char_p, c_void_p, POINTER(Value)]
lib.klo_call.argtypes = [c_void_p, Value, POINTER(Value), c_size_t, POINTER(Value)]
lib.klo_view.restype = c_int64
task = c_void_p()


def must(status: int) -> int:
    if status < 0:
        sys.exit(lib.klo_error_message(task).decode(errors="replace"))
    return status


def call(name: str, numbers: list[int]) -> str:
    closure, result, string, data = Value(), Value(), Value(), c_void_p()
    args = (Value * len(numbers))(*(Value(n, KLO_KIND_INT64) for n in numbers))

    must(lib.klo_lookup(task, name.encode(), KLO_ANY_TYPE, byref(closure)))
    must(lib.klo_call(task, closure, args, len(args), byref(result)))
    must(lib.klo_to_str(task, result, byref(string)))
    length = must(lib.klo_view(task, string, byref(data)))
    text = ctypes.string_at(data, length).decode()
    for value in closure, result, string:
        must(lib.klo_release(task, value))
    return text


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(f"usage: {sys.argv[0]} RUN NAME [INT...]")
    try:
        numbers = [int(word) for word in sys.argv[3:]]
    except ValueError as error:
        sys.exit(f"an argument is not an integer: {error}")
    if any(c_int64(n).value != n for n in numbers):
        sys.exit("an argument does not fit in 64 bits")
    must(lib.klo_open(byref(Options(sys.argv[1].encode(), KLO_JOIN)), byref(task)))
    try:
        must(lib.klo_use_engine(task, KLO_ENGINE_AUTO))
        print(call(sys.argv[2], numbers))
    finally:
        lib.klo_detach(task)


if __name__ == "__main__":
    main()
