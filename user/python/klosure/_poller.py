# SPDX-License-Identifier: MIT
"""One watch, and so one descriptor, for all that an asyncio loop awaits in a run."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any
from weakref import WeakValueDictionary

from . import _core
from ._errors import make_error
from ._values import MISSING, Variable


class Poller:
    """The loop's reader keeps it alive, so it ends with the loop, unless the run closes first."""

    @staticmethod
    def of(run: Any) -> Poller:
        if run._blocks:
            raise make_error("in_lock", "other coroutines would join the lock block: await outside")
        loop = asyncio.get_running_loop()
        poller: Poller | None = run._pollers.get(loop)
        if poller is None:
            poller = run._pollers[loop] = Poller(run, loop)
        return poller

    def __init__(self, run: _core.Run, loop: asyncio.AbstractEventLoop) -> None:
        self.run = run
        self.loop = loop
        self.watch = _core.Watch(run)
        self.sleepers: dict[int, asyncio.Future[None]] = {}
        self.queues: WeakValueDictionary[tuple[int, int], asyncio.Lock] = WeakValueDictionary()
        self.is_due = False
        self.descriptor = self.watch.arm()
        loop.add_reader(self.descriptor, self.wake)

    async def retry(self, source: _core.Value, event: int, attempt: Callable[[], Any]) -> Any:
        """Attempt until that gives something. The attempt is the last step, so no cancel undoes it.

        Of the coroutines that wait for one thing, only the first watches it. The others queue, so
        an event wakes one.
        """
        async with self.queues.setdefault((id(source), event), asyncio.Lock()):
            while (result := attempt()) is MISSING:
                with self.watching(source, event) as woken:
                    await woken
        return result

    async def until(self, variable: Variable, test: Callable[[Any], object]) -> Any:
        while True:
            with ExitStack() as stack:
                with self.run.lock(variable):
                    woken = stack.enter_context(self.watching(variable, _core.CHANGED))
                    value = variable._content()
                if test(value):
                    return value
                await woken

    @contextmanager
    def watching(self, source: _core.Value, event: int) -> Iterator[asyncio.Future[None]]:
        number = self.watch.add(source, event)
        woken = self.sleepers[number] = self.loop.create_future()
        try:
            self.arm_soon()
            yield woken
        finally:
            if self.sleepers.get(number) is woken and not self.run.closed:
                del self.sleepers[number]
                self.watch.remove(number)
                self.arm_soon()

    def arm_soon(self) -> None:
        """Arming looks at every source, so it is done once for a whole round of the loop."""
        if not self.is_due and not self.loop.is_closed():
            self.is_due = True
            self.loop.call_soon(self.wake)

    def wake(self) -> None:
        self.is_due = False
        if self.run.closed:
            self.close()
            return
        while ready := self.watch.wait(0):
            self.watch.remove(ready[0])
            woken = self.sleepers.pop(ready[0])
            if not woken.done():
                woken.set_result(None)
        self.watch.arm()

    def close(self) -> None:
        """The sleepers try again, and find the run closed."""
        if self.descriptor < 0:
            return
        self.loop.remove_reader(self.descriptor)
        self.descriptor = -1
        self.watch.close()
        for woken in self.sleepers.values():
            if not woken.done() and not self.loop.is_closed():
                woken.set_result(None)

    def close_soon(self) -> None:
        """From any thread."""
        with suppress(RuntimeError):
            if self.loop.is_running():
                self.loop.call_soon_threadsafe(self.close)
                return
        self.close()
