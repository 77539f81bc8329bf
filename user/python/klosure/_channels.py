# SPDX-License-Identifier: MIT
"""Channels, broadcasts and jobs, for threads and for asyncio."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Generator, Iterator
from typing import Any, Generic, TypeVar

from . import _core
from ._errors import ClosedError, TimeoutError, make_error
from ._values import MISSING, Value

T = TypeVar("T")


async def retry(source: _core.Value, event: int, attempt: Callable[[], Any]) -> Any:
    """Importing asyncio takes longer than all else that a short program does, so it is put off."""
    from ._poller import Poller

    return await Poller.of(source._run).retry(source, event, attempt)


class Sender(Value, Generic[T]):
    __slots__ = ()
    try_send: Callable[[Any], bool]

    async def send_async(self, message: T) -> None:
        """Send, and await room if need be. If this is cancelled, nothing has been sent."""
        if isinstance(self, Channel) and not self.capacity():
            raise make_error("unsupported", "send_async() needs a channel of capacity 1 or more")
        if not self.try_send(message):
            await retry(self, _core.CAN_SEND, lambda: self.try_send(message) or MISSING)


class Receiver(Value, Generic[T]):
    __slots__ = ()
    recv: Callable[..., Any]
    try_recv: Callable[..., Any]

    async def recv_async(self) -> T:
        """Await a message. If this is cancelled, none has been taken."""
        message: T = self.try_recv(MISSING)
        if message is MISSING:
            message = await retry(self, _core.CAN_RECV, lambda: self.try_recv(MISSING))
        return message

    def __iter__(self) -> Iterator[T]:
        try:
            while True:
                yield self.recv()
        except ClosedError:
            return

    def __aiter__(self) -> AsyncIterator[T]:
        return self

    async def __anext__(self) -> T:
        try:
            return await self.recv_async()
        except ClosedError:
            raise StopAsyncIteration from None


class Channel(_core.Channel[T], Sender[T], Receiver[T]):
    """A bounded queue, which gives each message to one receiver. A loop ends when it closes."""

    __slots__ = ()


class Broadcast(_core.Broadcast[T], Sender[T]):
    """Gives each message to every subscriber."""

    __slots__ = ()


class Subscription(_core.Subscription[T], Receiver[T]):
    """One thread's place in a broadcast."""

    __slots__ = ()

    def __enter__(self) -> Subscription[T]:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Job(_core.Job[T], Value):
    """What an async closure gives. Only the thread that called the closure may use it."""

    __slots__ = ()

    def _try_result(self) -> Any:
        try:
            return self.result(0)
        except TimeoutError as error:
            if error.code != "would_block":
                raise
            return MISSING

    def __await__(self) -> Generator[Any, None, T]:
        return retry(self, _core.CAN_AWAIT, self._try_result).__await__()
