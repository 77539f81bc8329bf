# SPDX-License-Identifier: MIT
"""The GIL and signals. A wait that kept the GIL, or missed its signal, would hang these."""

import signal
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import klosure
from common import Case, on_thread


class Threads(Case):
    def test_no_update_is_lost(self) -> None:
        hits = self.site.shared("hits", "map<str, int>")

        def count() -> None:
            for _ in range(2000):
                with self.site.lock(hits):
                    before = hits.get("/", 0)
                    if before % 100 == 0:
                        time.sleep(0)
                    hits["/"] = before + 1
                hits.add("all")

        for future in [on_thread(count) for _ in range(4)]:
            future.result()
        self.assertEqual(hits, {"/": 8000, "all": 8000})

    def test_a_wait_for_a_lock_lets_its_holder_run(self) -> None:
        hits = self.site.shared("hits", "map<str, int>")
        with self.site.lock(hits):
            hits["/"] = 1
            impatient = on_thread(self.site.lock(hits, timeout=0.001).__enter__)
            self.assertIsInstance(impatient.exception(), TimeoutError)
            waiter = on_thread(lambda: hits.add("/"))
            self.until_stat_shows("waiting for a lock")
        self.assertEqual(waiter.result(), 2)

    def test_a_cycle_of_blocks_fails_one(self) -> None:
        cells = self.site.shared("a", "int"), self.site.shared("b", "int")
        both_hold = threading.Barrier(2)

        def cross(first: Any, second: Any) -> None:
            with self.site.lock(first):
                both_hold.wait()
                second.add(1)

        futures = on_thread(lambda: cross(*cells)), on_thread(lambda: cross(*cells[::-1]))
        errors = {type(future.exception()) for future in futures}
        self.assertEqual(errors, {klosure.DeadlockError, type(None)})

    def test_channels_between_threads(self) -> None:
        for capacity in 0, 2:
            channel = self.site.channel(None, "chan<str>", capacity)
            received = on_thread(partial(list, channel))
            for number in range(200):
                channel.send(str(number))
            channel.close()
            self.assertEqual(received.result(), [str(n) for n in range(200)])
            self.assertRaises(klosure.ClosedError, channel.send, "late")

    def test_time_outs(self) -> None:
        channel = self.site.channel(None, "chan<int?>", 1)
        self.assertRaises(TimeoutError, channel.recv, 0)
        self.assertRaises(TimeoutError, channel.recv, timeout=0.25)
        self.assertRaises(TimeoutError, self.site.select, channel, timeout=0.001)
        self.assertRaises(ValueError, channel.recv, -1)
        channel.send(None)
        self.assertRaises(TimeoutError, channel.send, 1, timeout=0.001)
        self.assertEqual((channel.qsize(), channel.try_recv(7), channel.try_recv(7)), (1, None, 7))

    def test_select_and_waiting_for_a_value(self) -> None:
        quiet, busy = (self.site.channel(None, "chan<int>", 1) for _ in range(2))
        level = self.site.shared("level", "int")

        def answer() -> None:
            busy.send(level.wait_for(lambda n: n >= 50))

        answered = on_thread(answer)
        self.assertRaises(TimeoutError, level.wait_for, bool, timeout=0.001)
        for _ in range(50):
            level.add()
        self.assertEqual(self.site.select(quiet, busy).try_recv(), 50)
        answered.result()

    def test_a_broadcast(self) -> None:
        news = self.site.broadcast("news", "broadcast<int>", 2, lossy=True)
        with news.subscribe() as subscription:
            for number in range(5):
                news.send(number)
            news.close()
            self.assertEqual((list(subscription), subscription.missed()), ([3, 4], 3))
        latest = self.site.broadcast(None, "broadcast<int>", 4, lossy=True, history=2)
        latest.send_many(range(3))
        self.assertEqual(latest.subscribe().recv_many(), [1, 2])

    def test_batches(self) -> None:
        channel = self.site.channel(None, "chan<[str]>", 100)
        kept = self.site.new("[str]", ["kept"])
        messages = [[str(number)] if number % 2 else kept for number in range(1000)]
        sender = on_thread(lambda: channel.send_many(messages))
        received: list[Any] = []
        while len(received) < len(messages):
            received += channel.recv_many(1000)
        sender.result()
        self.assertEqual(received, messages)
        self.assertRaises(TypeError, channel.send_many, [kept, 5])
        channel.close()
        self.assertRaises(klosure.ClosedError, channel.send_many, [kept, ["a"]])
        self.assertEqual((channel.is_closed(), kept), (True, ["kept"]))

    def test_a_commit_waits_for_room_and_lets_the_receiver_run(self) -> None:
        channel = self.site.channel(None, "chan<int>", 1)

        def drain() -> list[int]:
            self.until_stat_shows("sending")
            return [channel.recv() for _ in range(3)]

        drained = on_thread(drain)
        with self.site.lock():
            channel.send_many([1, 2, 3])
        self.assertEqual(drained.result(), [1, 2, 3])

    def test_a_subscription_ends_on_whichever_thread_drops_it(self) -> None:
        news = self.site.broadcast("news", "broadcast<int>", 1)
        subscriptions = [news.subscribe()]
        self.assertEqual((news.try_send(1), news.try_send(2)), (True, False))
        on_thread(subscriptions.clear).result()
        self.assertTrue(news.try_send(2))

    def test_a_script_runs_beside_python(self) -> None:
        spin = self.closure("|| { state = 1; while state != 2 { } 7 }", "shared var state = 0;")
        state = self.site.shared("state", "int")
        result = on_thread(spin)
        state.wait_for(bool)
        state.value = 2
        self.assertEqual(result.result(), 7)

    def test_a_run_outlives_the_thread_that_opened_it(self) -> None:
        made = []
        opener = threading.Thread(target=lambda: made.append(klosure.open().new("[int]", [1, 2])))
        opener.start()
        opener.join()
        self.assertEqual(made[0], [1, 2])

    def test_threads_come_and_go_without_dying(self) -> None:
        count = self.site.shared("count", "int")
        for _ in range(1100):
            thread = threading.Thread(target=count.add)
            thread.start()
            thread.join()
        self.assertEqual(count.value, 1100)
        self.assertIn('"deaths": 0', self.command("stat", "--json", self.name))

    def test_closing_ends_the_waits_of_others(self) -> None:
        waiter = on_thread(self.site.channel(None, "chan<int>", 1).recv)
        self.until_stat_shows("receiving")
        self.site.close()
        self.assertRaisesRegex(klosure.Error, "closed", waiter.result)


class Signals(Case):
    def signal_when(self, state: str, number: int = signal.SIGINT) -> None:
        """The signal goes to the sender's own thread, so no system call of the waiter fails."""

        def send() -> None:
            self.until_stat_shows(state)
            signal.raise_signal(number)

        self.addCleanup(on_thread(send).result)

    def is_interrupted(self, state: str, wait: Callable[[], object]) -> None:
        with self.assertRaises(KeyboardInterrupt):
            self.signal_when(state)
            wait()

    def test_ctrl_c_ends_a_receive_and_a_send(self) -> None:
        channel = self.site.channel(None, "chan<int>", 1)
        self.is_interrupted("receiving", channel.recv)
        channel.send(1)
        self.is_interrupted("sending", lambda: channel.send(2))
        self.assertEqual((channel.recv(), channel.qsize()), (1, 0))

    def test_ctrl_c_ends_a_wait_for_a_lock(self) -> None:
        with klosure.open(self.name) as other, other.lock(other.shared("n", "int")):
            self.is_interrupted("waiting for a lock", self.site.shared("n", "int").add)
        self.assertEqual(self.site.shared("n", "int").add(), 1)

    def test_ctrl_c_ends_a_script_and_undoes_its_block(self) -> None:
        spin = self.closure("|| lock n { n = 1; while n > 0 { } }", "shared var n = 0;")
        self.is_interrupted("held by task", spin)
        self.is_interrupted("in a timed wait", lambda: self.site.eval("sleep_ms(1_000_000_000);"))
        self.assertEqual(self.site.shared("n", "int").add(), 1)

    def test_a_handler_may_use_the_run_and_the_wait_goes_on(self) -> None:
        channel = self.site.channel(None, "chan<int>", 1)
        before = signal.signal(signal.SIGUSR1, lambda *_: channel.send(5))
        self.addCleanup(signal.signal, signal.SIGUSR1, before)
        main = threading.get_ident()

        def send() -> None:
            self.until_stat_shows("receiving")
            signal.pthread_kill(main, signal.SIGUSR1)

        self.addCleanup(on_thread(send).result)
        self.assertEqual(channel.recv(), 5)
