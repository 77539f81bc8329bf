# SPDX-License-Identifier: MIT
"""The classes of values. What must be fast is in their bases, in C."""

from __future__ import annotations

import sys
import time
from collections.abc import (
    Callable,
    ItemsView,
    Iterable,
    Iterator,
    Mapping,
    MutableMapping,
    Sequence,
    ValuesView,
)
from contextlib import closing, suppress
from typing import Any, TypeVar

from . import _core
from ._errors import Error, make_error

K = TypeVar("K")
V = TypeVar("V")
T = TypeVar("T")

MISSING: Any = object()


def find(run: _core.Run, name: str, type_name: str) -> Any:
    """Unpickles a value. Its type's name lacks the declarations, so it is compared as text."""
    value = run.lookup(name)
    if getattr(value, "_type", None) != type_name:
        raise make_error("type_mismatch", f"{name!r} is no longer published as {type_name}")
    return value


class Value(_core.Value):
    """Something that stays in the run's heap. One that has a name can be pickled."""

    __slots__ = ()

    def __reduce__(self) -> tuple[Any, ...]:
        if self._name is None:
            raise TypeError(
                f"cannot pickle {self!r}, which has no name: publish it, send it on a channel, "
                "or copy it to a dict or a list"
            )
        return find, (self._run, self._name, self._type)


class Variable(Value):
    """What can be a shared variable."""

    __slots__ = ()

    def _hash_snapshot(self, members: tuple[Any, ...]) -> int:
        if self._content() is not self:
            raise TypeError("a shared variable may change, so hash its `value`")
        return hash(members)

    def wait_for(self, test: Callable[[Any], object], timeout: float | None = None) -> Any:
        """Sleep until the variable's value passes the test, and give that value."""
        deadline = None if timeout is None else time.monotonic() + timeout
        with closing(_core.Watch(self._run)) as watch:
            # The watch reports what differs from the value at its start, so that one is tested.
            with self._run.lock(self, timeout=timeout):
                watch.add(self, _core.CHANGED)
                value = self._content()
            while not test(value):
                change = watch.wait(deadline and max(deadline - time.monotonic(), 0))
                if change is None:
                    raise make_error("timed_out", "the time-out passed")
                value = change[1]
        return value

    async def wait_for_async(self, test: Callable[[Any], object]) -> Any:
        """The same for asyncio."""
        from ._poller import Poller

        return await Poller.of(self._run).until(self, test)


class Cell(_core.Cell[T], Variable):
    """A shared variable that holds no container and no struct. Use its `value`."""

    __slots__ = ()

    def __bool__(self) -> bool:
        raise TypeError("a Cell has no truth: test its `value`")


class Items(ItemsView[K, V]):
    _mapping: Map[K, V]

    def __iter__(self) -> Iterator[tuple[K, V]]:
        return self._mapping._walk(True, True)


class Values(ValuesView[V]):
    _mapping: Map[Any, V]

    def __iter__(self) -> Iterator[V]:
        return self._mapping._walk(False, True)

    def __contains__(self, value: object) -> bool:
        return any(own == value for own in self)


class Map(_core.Keyed[K, V], Variable, MutableMapping[K, V]):
    """A map. Each method is atomic, and a loop walks a snapshot."""

    __slots__ = ()

    def __iter__(self) -> Iterator[K]:
        return self._walk(True, False)

    def items(self) -> ItemsView[K, V]:
        return Items(self)

    def values(self) -> ValuesView[V]:
        return Values(self)

    def setdefault(self, key: K, default: Any = None) -> V:
        with self._run.lock(self):
            if key not in self:
                self[key] = default
            return self[key]

    def popitem(self) -> tuple[K, V]:
        with self._run.lock(self):
            key = next(iter(self), MISSING)
            if key is MISSING:
                raise make_error("not_found", "the map is empty")
            return key, self.pop(key)

    def update(self, other: Any = (), /, **more: V) -> None:
        # Reading the source may run any code, which had better not hold the lock.
        items = [*(other.items() if isinstance(other, Mapping) else other), *more.items()]
        with self._run.lock(self):
            for key, value in items:
                self[key] = value


class SortedMap(Map[K, V]):
    """A map in the order of its keys. Where there is no such key, its methods give None."""

    __slots__ = ()

    def __reversed__(self) -> Iterator[K]:
        return self._walk(True, False, True)

    def first_key(self) -> K | None:
        return self._nearest(False)

    def last_key(self) -> K | None:
        return self._nearest(True)

    def floor_key(self, limit: K) -> K | None:
        return self._nearest(True, limit)

    def ceiling_key(self, limit: K) -> K | None:
        return self._nearest(False, limit)

    def range(
        self, start: K | None = None, stop: K | None = None, *, reverse: bool = False
    ) -> Iterator[tuple[K, V]]:
        """The items from `start` up to, but without, `stop`."""
        return self._walk(True, True, reverse, start, stop)


class Cache(Map[K, V]):
    """A map that evicts to stay within its bytes."""

    __slots__ = ()

    def put(self, key: K, value: V, ttl: float | None = None) -> None:
        """Store an entry that can be found for so many seconds."""
        self._put(key, value, ttl)


class Indexed(_core.Indexed[T], Variable, Sequence[T]):
    """What arrays and deques have in common. A loop walks a snapshot."""

    __slots__ = ()

    def _each(self, part: slice) -> Iterator[T]:
        snapshot = self.value
        return map(snapshot.__getitem__, range(len(snapshot))[part])

    def _slice(self, part: slice) -> list[T]:
        return list(self._each(part))

    def __iter__(self) -> Iterator[T]:
        return self._each(slice(None))

    def __reversed__(self) -> Iterator[T]:
        return self._each(slice(None, None, -1))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Indexed | list | tuple):
            return NotImplemented
        return list(self) == list(other)

    def extend(self, items: Iterable[T]) -> None:
        items = list(items)
        with self._run.lock(self):
            for item in items:
                self.append(item)

    def clear(self) -> None:
        self.value = ()


class Array(Indexed[T]):
    """An array. One of numbers or plain structs is a buffer, which numpy reads in place."""

    __slots__ = ()

    def __hash__(self) -> int:
        return self._hash_snapshot(tuple(self))

    def _copy_from_numpy(self, records: Any) -> bool:
        """If they are laid out as this array's elements are."""
        own = sys.modules["numpy"].asarray(self) if "numpy" in sys.modules else None
        if own is None or (own.dtype, own.shape) != (records.dtype, records.shape):
            return False
        own[...] = records
        return True


class Deque(Indexed[T]):
    """A queue with two ends."""

    __slots__ = ()

    def appendleft(self, item: T) -> None:
        self._append_left(item)

    def popleft(self) -> T:
        return self._pop_left()


class Record(_core.Record, Variable):
    """A struct, or a variant of an enum that has payloads. Fields are attributes and items."""

    __slots__ = ()

    @property
    def variant(self) -> str:
        """The variant's name; empty for a struct."""
        return self._shape()[0]

    def __repr__(self) -> str:
        if self._name is None:
            with suppress(Error):
                return str(self)
        return super().__repr__()

    def _members(self) -> tuple[Any, ...]:
        snapshot = self._content()
        return tuple(snapshot[i] for i in range(len(snapshot)))

    def _asdict(self) -> dict[str, Any]:
        return dict(zip(self._shape()[1:], self._members(), strict=True))

    def __iter__(self) -> Iterator[Any]:
        return iter(self._members())

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Record):
            return NotImplemented
        return self._shape() == other._shape() and self._members() == other._members()

    def __hash__(self) -> int:
        return self._hash_snapshot(self._members())


class Closure(_core.Closure, Value):
    """A closure of a script. Calling it runs machine code, with the GIL released."""

    __slots__ = ()
