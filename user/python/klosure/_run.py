# SPDX-License-Identifier: MIT
"""Runs."""

from __future__ import annotations

import os
import sys
from contextlib import closing
from typing import TYPE_CHECKING, Any, Literal
from weakref import WeakValueDictionary

from . import _core
from ._channels import Broadcast, Channel, Job
from ._errors import make_error

if TYPE_CHECKING:
    from ._poller import Poller

# In the order of klosure.h's enums.
MODES = ("join_or_create", "join", "create")
BACKENDS = ("auto", "futex", "kmod")

# The types that publish() can tell by itself.
SCALARS = {bool: "bool", int: "int", float: "float", str: "str"}

# Each Run of this process, by the token that its pickles carry.
runs: WeakValueDictionary[bytes, Run] = WeakValueDictionary()


class Run(_core.Run):
    """A shared heap and the processes in it. Any thread may use it, and so may a child process."""

    _token: bytes
    _pollers: WeakValueDictionary[object, Poller]

    def __enter__(self) -> Run:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<{'closed ' if self.closed else ''}klosure.Run {self.name!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return find_run, (self._token, self.name)

    def close(self) -> None:
        """Release every value and leave the run. Other threads' waits end with an error."""
        self._close()
        for poller in list(self._pollers.values()):
            poller.close_soon()

    def _rejoined(self) -> None:
        """multiprocessing ends a child with os._exit(), which the run would count as a kill."""
        if util := sys.modules.get("multiprocessing.util"):
            util.Finalize(self, close_run, (self._token,), exitpriority=-100)

    def shared(self, name: str, type: str, first: Any = None, *, max_bytes: int = 0) -> Any:
        """Find or create a variable, as a script's `shared var` does.

        A new one starts as `first`, or else as zero or empty. A cache needs `max_bytes` instead.
        """
        if max_bytes:
            if first is not None:
                raise TypeError("a cache starts empty: give `first` or `max_bytes`, not both")
            first = self._make_sized("cache<", type, max_bytes)
        return self._shared(name, type, first)

    def _named(self, name: str | None, value: Any) -> Any:
        return value if name is None else self._publish(name, value, None, True)

    def channel(self, name: str | None, type: str, capacity: int) -> Channel[Any]:
        """Find or create a channel of a type such as "chan<int>"; with no name, create one."""
        channel: Channel[Any] = self._named(name, self._make_sized("chan<", type, capacity))
        return channel

    def broadcast(
        self, name: str | None, type: str, capacity: int, *, lossy: bool = False, history: int = 0
    ) -> Broadcast[Any]:
        """The same for a "broadcast<T>". Unless it is lossy, senders wait for a slow subscriber.

        A new subscriber of a lossy one first gets the last `history` messages.
        """
        if history < 0 or (history and not lossy):
            raise ValueError("a history is a count, and needs lossy=True")
        made = self._make_sized("broadcast<", type, capacity, history if lossy else -1)
        broadcast: Broadcast[Any] = self._named(name, made)
        return broadcast

    def publish(self, name: str, value: Any, type: str | None = None) -> None:
        """Give a value a name, in place of any that had it."""
        if type is None and not isinstance(value, _core.Value):
            type = SCALARS.get(value.__class__)
            if type is None:
                raise TypeError(f"publishing a {value.__class__.__name__} needs its type")
        self._publish(name, value, type, False)

    def select(self, *sources: _core.Value, timeout: float | None = None) -> Any:
        """Wait until one of these channels, subscriptions or jobs is ready, and give it.

        Another receiver may be quicker, so go on with try_recv().
        """
        with closing(_core.Watch(self)) as watch:
            for source in sources:
                watch.add(source, _core.CAN_AWAIT if isinstance(source, Job) else _core.CAN_RECV)
            ready = watch.wait(timeout)
        if ready is None:
            raise make_error("timed_out", "the time-out passed")
        return sources[ready[0]]

    def execute(self, path: str | os.PathLike[str], source: str | None = None) -> None:
        """Run a script, as `klosure run` does. With `source`, the path only names it."""
        status, reported = self._execute(os.fsencode(path), source)
        report = reported.decode(errors="backslashreplace")
        if status and report.startswith("error["):
            code, _, message = report.removeprefix("error[").partition("]: ")
            raise make_error(code, message.partition("\n  in ")[0].rstrip("\n"), report)
        if status:
            raise make_error("exit", f"the script ended with status {status}", report)

    def eval(self, source: str) -> None:
        """Run a script that is given as text."""
        self.execute("eval.klo", source)


def open(
    name: str | None = None,
    *,
    mode: Literal["join_or_create", "join", "create"] = "join_or_create",
    backend: Literal["auto", "futex", "kmod"] = "auto",
    heap_size: int = 0,
    group: str | None = None,
    prefault: bool = False,
    defer_threads: bool = False,
) -> Run:
    """Join or create a run. One with no name is open only to this process and those that it forks.

    The options are those of klo_open(), and a failure is an OSError.
    """
    for given, known in (mode, MODES), (backend, BACKENDS):
        if given not in known:
            raise ValueError(f"expected one of {known}, not {given!r}")
    run = Run(
        name, MODES.index(mode), BACKENDS.index(backend), heap_size, group, prefault, defer_threads
    )
    run._pollers = WeakValueDictionary()
    run._token = os.urandom(16)
    runs[run._token] = run
    return run


def close_run(token: bytes) -> None:
    if run := runs.get(token):
        run.close()


def find_run(token: bytes, name: str | None) -> Run:
    """Unpickles a Run. All that came from one Run share one again, so that they can be locked."""
    run = runs.get(token)
    if run and not run.closed:
        return run
    if name is None:
        raise make_error("not_found", "only a forked child can use a run that has no name")
    run = open(name, mode="join")
    del runs[run._token]
    run._token = token
    runs[token] = run
    run._rejoined()
    # A child of the fork server unpickles its arguments before it forgets its finalizers.
    if util := sys.modules.get("multiprocessing.util"):
        util.register_after_fork(run, Run._rejoined)
    return run
