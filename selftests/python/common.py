# SPDX-License-Identifier: MIT
"""What the package's tests share. As a program, it runs the modules that it is given, as TAP."""

import os
import subprocess
import sys
import threading
import time
import unittest
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any

import klosure


class Case(unittest.TestCase):
    """Each test has a named run of its own, whose heap must be sound at the end."""

    def setUp(self) -> None:
        self.name = f"test-{os.getpid()}"
        self.site = klosure.open(self.name, mode="create")
        self.addCleanup(klosure.remove, self.name)
        self.addCleanup(self.site.close)

    def command(self, *words: str) -> str:
        return subprocess.check_output([os.environ["KLOSURE"], *words], text=True)

    def closure(self, source: str, items: str = "") -> Any:
        self.site.eval(f'{items} publish("closure", {source});')
        return self.site.lookup("closure")

    def until_stat_shows(self, text: str, present: bool = True) -> None:
        """So a test knows that another thread or process has begun to sleep."""
        while (text in self.command("stat", self.name)) != present:
            time.sleep(0.002)


def on_thread(function: Callable[[], Any]) -> "Future[Any]":
    future: Future[Any] = Future()

    def run() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run).start()
    return future


def each_test(suite: Any) -> Iterator[unittest.TestCase]:
    for item in suite:
        yield from each_test(item) if isinstance(item, unittest.TestSuite) else [item]


def main(names: list[str]) -> int:
    tests = list(each_test(unittest.defaultTestLoader.loadTestsFromNames(names)))
    failures = 0
    print(f"TAP version 13\n1..{len(tests)}", flush=True)
    for number, test in enumerate(tests, 1):
        result = unittest.TestResult()
        test.run(result)
        for _, trace in result.errors + result.failures:
            print("# " + trace.rstrip().replace("\n", "\n# "))
        passed = result.wasSuccessful() and not result.skipped
        failures += not passed
        print(f"{'ok' if passed else 'not ok'} {number} {test.id()}", flush=True)
    return failures > 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
