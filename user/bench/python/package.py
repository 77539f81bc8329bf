# SPDX-License-Identifier: MIT
"""The Python package beside multiprocessing. Each figure is the median of short batches."""

import multiprocessing
import os
import random
import statistics
import time
from collections.abc import Callable
from typing import Any

import klosure
import numpy

FRAME_BYTES = 4 << 20
BATCHES = 15
BATCH_SECONDS = 0.02
CPUS = sorted(os.sched_getaffinity(0))
fork = multiprocessing.get_context("fork")


def report(row: str, who: str, batch: Callable[[int], object]) -> None:
    def seconds(count: int) -> float:
        start = time.perf_counter()
        batch(count)
        return time.perf_counter() - start

    count = 1
    while min(seconds(count), seconds(count)) < BATCH_SECONDS:
        count *= 2
    each = statistics.median(seconds(count) for _ in range(BATCHES)) / count
    print(row, who, each * 1e9, "ns", sep="\t", flush=True)


def echo(take: Callable[[], Any], give: Callable[[Any], None], work: Callable[[Any], Any]) -> None:
    os.sched_setaffinity(0, CPUS[-1:])
    while (message := take()) is not None:
        give(work(message))


def round_trips(
    row: str, who: str, there: Any, back: Any, first: Any, work: Callable[[Any], Any]
) -> None:
    """Each side does the work on the message before it sends it on."""
    send, receive = ("send", "recv") if who == "klosure" else ("put", "get")
    give, take = getattr(there, send), getattr(back, receive)
    partner = fork.Process(target=echo, args=(getattr(there, receive), getattr(back, send), work))
    partner.start()
    os.sched_setaffinity(0, CPUS[:1])

    def batch(count: int) -> None:
        nonlocal first
        message = first
        for _ in range(count):
            give(work(message))
            message = take()
        first = message

    report(row, who, batch)
    give(None)
    partner.join()
    os.sched_setaffinity(0, CPUS)


def messages(run: klosure.Run, row: str, spelling: str, ours: Any, theirs: Any) -> None:
    there, back = (run.channel(f"{row} {way}", f"chan<{spelling}?>", 1) for way in "><")
    round_trips(row, "klosure", there, back, *ours)
    round_trips(row, "multiprocessing.Queue", fork.Queue(), fork.Queue(), *theirs)


def mark(array: Any) -> Any:
    array[0] = 1
    return array


def mark_in_place(frame: Any) -> Any:
    mark(numpy.asarray(frame.edit()))
    return frame


def maps(run: klosure.Run) -> None:
    keys = [f"/page/{number}" for number in range(1000)]
    order = random.Random(1).choices(keys, k=1 << 20)
    hits = run.shared("hits", "map<str, int>", dict.fromkeys(keys, 0))

    def storing(table: Any) -> Callable[[int], None]:
        def batch(count: int) -> None:
            for key in order[:count]:
                table[key] = count

        return batch

    def counting(table: Any, lock: Any) -> Callable[[int], None]:
        def batch(count: int) -> None:
            for key in order[:count]:
                with lock():
                    table[key] = table.get(key, 0) + 1

        return batch

    with fork.Manager() as manager:
        theirs, lock = manager.dict(hits.items()), manager.Lock()
        row = "store in a shared map"
        report(row, "klosure", storing(hits))
        report(row, "Manager().dict()", storing(theirs))
        row = "read and update a shared map, under its lock"
        report(row, "klosure", counting(hits, lambda: run.lock(hits)))
        report(row, "Manager().dict()", counting(theirs, lambda: lock))


def calls(run: klosure.Run) -> None:
    def calling(check: Callable[[int, int], bool]) -> Callable[[int], None]:
        def batch(count: int) -> None:
            for qty in range(count):
                check(qty, 995)

        return batch

    run.eval('publish("check", |qty: int, price: int| qty * price < 100_000);')
    row = "call a small closure"
    report(row, "klosure", calling(run.lookup("check")))
    report(row, "a lambda of the same process", calling(lambda qty, price: qty * price < 100_000))


def main() -> None:
    with klosure.open() as run:
        text = "x" * 64, str
        messages(run, "round trip of an int", "int", (1, int), (1, int))
        messages(run, "round trip of a str of 64 bytes", "str", text, text)
        frames = run.buffer("[u8]", FRAME_BYTES), numpy.zeros(FRAME_BYTES, "u1")
        row = "round trip of a 4 MB array, which each side changes through numpy"
        messages(run, row, "[u8]", (frames[0], mark_in_place), (frames[1], mark))
        maps(run)
        calls(run)


if __name__ == "__main__":
    main()
