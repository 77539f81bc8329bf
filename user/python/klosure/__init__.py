# SPDX-License-Identifier: MIT
"""Closures and state that processes share, and that survive `kill -9`.

with klosure.open("site") as run:
    hits = run.shared("hits", "map<str, int>")
    with run.lock(hits):
        hits["/"] = hits.get("/", 0) + 1
"""

from . import _core, _errors
from ._channels import Broadcast, Channel, Job, Subscription
from ._core import remove
from ._errors import (
    ClosedError,
    DeadlockError,
    DivideByZeroError,
    Error,
    NotFoundError,
    OutOfMemoryError,
    OutOfRangeError,
    OverflowError,
    TimeoutError,
    TypeMismatchError,
)
from ._run import Run, open
from ._values import Array, Cache, Cell, Closure, Deque, Map, Record, SortedMap, Value

__version__ = _core.version

__all__ = [
    "Array",
    "Broadcast",
    "Cache",
    "Cell",
    "Channel",
    "ClosedError",
    "Closure",
    "DeadlockError",
    "Deque",
    "DivideByZeroError",
    "Error",
    "Job",
    "Map",
    "NotFoundError",
    "OutOfMemoryError",
    "OutOfRangeError",
    "OverflowError",
    "Record",
    "Run",
    "SortedMap",
    "Subscription",
    "TimeoutError",
    "TypeMismatchError",
    "Value",
    "open",
    "remove",
]

# Tracebacks and pickles name the classes as users do.
for _name in __all__:
    if isinstance(globals()[_name], type):
        globals()[_name].__module__ = __name__

_core.configure(globals(), _errors.make_error)
