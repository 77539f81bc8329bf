# SPDX-License-Identifier: MIT
"""Exceptions. Each has the code that a script would see, and is also the built-in that fits."""

import builtins


class Error(Exception):
    """An error of the library or of a script."""

    code: str = "failed"
    """What a script sees as `e.code`."""
    report: str = ""
    """The error as the command shows it, with a script's stack trace."""


class NotFoundError(Error, KeyError):
    """A missing key or name."""


class TypeMismatchError(Error, TypeError):
    """A value of the wrong type."""


class OutOfRangeError(Error, IndexError, ValueError):
    """A bad index, or a number that its type cannot hold."""


class OverflowError(Error, builtins.OverflowError):
    """Integer arithmetic has overflowed."""


class DivideByZeroError(Error, ZeroDivisionError):
    """A script has divided by zero."""


class TimeoutError(Error, builtins.TimeoutError):
    """The time-out has passed."""


class OutOfMemoryError(Error, MemoryError):
    """The run's heap is full."""


class ClosedError(Error):
    """The channel is closed; for a receiver, it is also empty."""


class DeadlockError(Error):
    """Lock blocks wait for each other. Leave the outermost, and try again."""


CLASSES: dict[str, type[Error]] = {
    "not_found": NotFoundError,
    "type_mismatch": TypeMismatchError,
    "out_of_range": OutOfRangeError,
    "overflow": OverflowError,
    "divide_by_zero": DivideByZeroError,
    "timed_out": TimeoutError,
    "would_block": TimeoutError,
    "out_of_memory": OutOfMemoryError,
    "closed": ClosedError,
    "deadlock": DeadlockError,
}


def make_error(code: str, message: object, report: str = "") -> Error:
    """For a missing key, the message is the key, as in a KeyError."""
    error = CLASSES.get(code, Error)(message)
    error.code = code
    error.report = report
    _, in_script, trace = report.partition("\n  in ")
    if in_script:
        error.add_note(f"  in {trace.rstrip()}")
    return error
