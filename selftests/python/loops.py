# SPDX-License-Identifier: MIT
"""asyncio."""

import asyncio
import os
from typing import Any

import klosure
from common import Case, on_thread


async def everyone_sleeps() -> None:
    for _ in range(3):
        await asyncio.sleep(0)


class Loops(Case):
    def test_a_script_in_another_process_answers(self) -> None:
        asks, answers = (self.site.channel(name, "chan<int>", 1) for name in ("asks", "answers"))
        source = """shared let asks: chan<int> = chan(1); shared let answers: chan<int> = chan(1);
                    for n in asks { answers.send(n * n); } answers.close();"""
        server = on_thread(lambda: self.command("eval", "--name", self.name, source))

        async def ask() -> None:
            for number in range(200):
                await asks.send_async(number)
            asks.close()

        async def main() -> list[int]:
            asking = asyncio.create_task(ask())
            squares = [square async for square in answers]
            await asking
            return squares

        self.assertEqual(asyncio.run(asyncio.wait_for(main(), 120)), [n * n for n in range(200)])
        server.result()

    def test_many_waiters_share_one_descriptor(self) -> None:
        channels = [self.site.channel(None, "chan<int>", 1) for _ in range(200)]

        def send_twice() -> None:
            for number in 1, 2:
                for channel in channels:
                    channel.send(number)

        async def main() -> None:
            before = len(os.listdir("/proc/self/fd"))
            waiters = [asyncio.create_task(c.recv_async()) for c in channels for _ in "ab"]
            await everyone_sleeps()
            self.assertLess(len(os.listdir("/proc/self/fd")) - before, 4)
            sender = on_thread(send_twice)
            self.assertEqual(await asyncio.gather(*waiters), [1, 2] * 200)
            sender.result()

        asyncio.run(main())

    def test_a_cancel_loses_nothing(self) -> None:
        channel = self.site.channel(None, "chan<int>", 1)

        async def main() -> None:
            for turns in range(6):
                first, second = (asyncio.create_task(channel.recv_async()) for _ in "ab")
                await everyone_sleeps()
                channel.send(turns)
                for _ in range(turns):
                    await asyncio.sleep(0)
                winner = second if first.cancel() else first
                self.assertEqual(await winner, turns)
                second.cancel()
                await asyncio.gather(first, second, return_exceptions=True)

        asyncio.run(main())

    def test_jobs_subscriptions_and_variables(self) -> None:
        news = self.site.broadcast("news", "broadcast<str>", 1)
        level = self.site.shared("level", "int")
        slow = self.closure("async |n: int| { sleep_ms(2); n + 1 }")

        async def main() -> list[Any]:
            with news.subscribe() as subscription:
                waits = subscription.recv_async(), level.wait_for_async(lambda n: n > 1)
                waiting = asyncio.gather(*waits)
                level.value = await slow(0)
                level.value = await slow(1)
                await news.send_async("up")
                return list(await waiting)

        self.assertEqual(asyncio.run(main()), ["up", 2])

    def test_a_rendezvous_needs_a_sender_that_blocks(self) -> None:
        channel = self.site.channel(None, "chan<int>", 0)
        self.assertRaisesRegex(klosure.Error, "capacity", asyncio.run, channel.send_async(4))
        sender = on_thread(lambda: channel.send(4))
        self.assertEqual(asyncio.run(channel.recv_async()), 4)
        sender.result()

    def test_no_await_in_a_block(self) -> None:
        cell, channel = self.site.shared("n", "int"), self.site.channel(None, "chan<int>", 1)

        async def main() -> None:
            with self.site.lock(cell):
                await channel.recv_async()

        with self.assertRaises(klosure.Error) as caught:
            asyncio.run(main())
        self.assertEqual(caught.exception.code, "in_lock")

    def test_closing_the_run_ends_the_waits(self) -> None:
        channel = self.site.channel(None, "chan<int>", 1)

        async def main() -> None:
            waiters = [asyncio.create_task(channel.recv_async()) for _ in "ab"]
            await everyone_sleeps()
            self.site.close()
            for waiter in waiters:
                with self.assertRaisesRegex(klosure.Error, "closed"):
                    await waiter
            self.until_stat_shows(f"\n{os.getpid()} ", present=False)

        asyncio.run(main())
