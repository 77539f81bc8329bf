# SPDX-License-Identifier: MIT
"""multiprocessing, plain forks and kills."""

import json
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
from typing import Any

import klosure
from common import Case


def count(run: klosure.Run, hits: Any, done: Any) -> None:
    for _ in range(500):
        with run.lock(hits):
            hits["/"] = hits.get("/", 0) + 1
    done.send(os.getpid())


def add_one(cell: Any) -> int:
    return int(cell.add())


def hang_in_block(run: klosure.Run, hits: Any, pipe: int) -> None:
    with run.lock(hits):
        hits["half"] = 1
        os.write(pipe, b"x")
        signal.pause()


class Processes(Case):
    def deaths(self) -> int:
        return int(json.loads(self.command("stat", "--json", self.name))["faults"]["deaths"])

    def test_each_start_method(self) -> None:
        hits = self.site.shared("hits", "map<str, int>")
        done = self.site.channel("done", "chan<int>", 2)
        for method in "fork", "spawn", "forkserver":
            context: Any = multiprocessing.get_context(method)
            children = [context.Process(target=count, args=(self.site, hits, done)) for _ in "ab"]
            for child in children:
                child.start()
            for child in children:
                child.join()
            self.assertEqual([child.exitcode for child in children], [0, 0])
            self.assertEqual({done.recv(), done.recv()}, {child.pid for child in children})
            self.assertEqual((method, hits.pop("/"), self.deaths()), (method, 1000, 0))

    def test_a_pool_on_a_run_with_no_name(self) -> None:
        with klosure.open() as run:
            cell = run.shared("cell", "int")
            with multiprocessing.get_context("fork").Pool(2) as pool:
                self.assertEqual(sorted(pool.map(add_one, [cell] * 20, 1)), list(range(1, 21)))
            pickled = pickle.dumps(cell)
        self.assertRaisesRegex(klosure.Error, "no name", pickle.loads, pickled)

    def test_a_kill_undoes_a_block(self) -> None:
        hits = self.site.shared("hits", "map<str, int>", {"whole": 1})
        departures = self.site.departures()
        reader, writer = os.pipe()
        context = multiprocessing.get_context("fork")
        child = context.Process(target=hang_in_block, args=(self.site, hits, writer))
        child.start()
        os.close(writer)
        self.assertEqual(os.read(reader, 1), b"x")
        os.close(reader)
        child.kill()
        self.assertEqual(hits, {"whole": 1})
        child.join()
        self.assertEqual(departures.recv()._asdict(), {"pid": child.pid, "killed": True})

    def test_a_child_leaves_its_parents_values_and_block_alone(self) -> None:
        nameless, cell = self.site.new("[str]", ["a"]), self.site.shared("cell", "int")
        self.assertRaisesRegex(TypeError, "no name", pickle.dumps, nameless)
        with klosure.open(self.name) as second:
            status = 1
            try:
                with self.site.lock(cell):
                    cell.value = 1
                    child = os.fork()
                    if not child:
                        raise SystemExit
            except SystemExit:
                self.assertRaisesRegex(klosure.Error, "parent", len, nameless)
                del nameless
                status = cell.add() + second.lookup("cell").add()
            finally:
                if not child:
                    os._exit(status)
        self.assertEqual(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), 2 + 3)
        self.assertEqual(nameless, ["a"])

    def test_a_program_that_never_closes_is_not_counted_as_killed(self) -> None:
        source = (
            f"import klosure; kept = klosure.open({self.name!r}).shared('n', 'int'); kept.add()"
        )
        subprocess.run([sys.executable, "-c", source], check=True)
        self.assertEqual((self.site.lookup("n").value, self.deaths()), (1, 0))
