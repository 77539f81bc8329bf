# SPDX-License-Identifier: MIT
"""Values, containers, lock blocks, closures and errors, in one thread."""

import json
import os
import pickle
from collections import namedtuple
from collections.abc import MutableMapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import klosure
from common import Case

ORDER = "struct Order { venue: str, qty: int }"
SHAPE = "enum Shape { Dot, Box(int, str) }"


class Conversion(Case):
    def test_each_type_comes_back_and_prints_as_in_a_script(self) -> None:
        cases: list[tuple[str, Any, str]] = [
            ("int", -(2**63), "-9223372036854775808"),
            ("u64", 2**64 - 1, "18446744073709551615"),
            ("i8", -128, "-128"),
            ("u16", 65535, "65535"),
            ("float", 0.1, "0.1"),
            ("f32", -2.5, "-2.5"),
            ("bool", True, "true"),
            ("char", "\U0001f600", "\U0001f600"),
            ("str", "a\0é", "a\0é"),
            ("decimal", Decimal("19.90"), "19.90"),
            ("int?", None, "null"),
            ("int??", 4, None),  # type: ignore[list-item]
            ("[str?]", ["a", None], '["a", null]'),
            ("deque<(int, str)>", [(1, "a")], '[(1, "a")]'),
            ("sorted_map<(int, bool), [u8]>", {(1, False): [2]}, "{(1, false): [2]}"),
            ("enum Side { Buy, Sell }", "Sell", "Side::Sell"),
        ]
        for number, (spelling, value, text) in enumerate(cases):
            with self.subTest(spelling):
                variable = self.site.shared(f"v{number}", spelling, value)
                self.assertEqual(variable.value, value)
                if text is not None:
                    self.assertEqual(str(variable), text)

    def test_a_wrong_value_is_refused_by_name(self) -> None:
        cases: list[tuple[str, Any, type[Exception], str]] = [
            ("int", 1.5, TypeError, "expected int, found float"),
            ("int", 2**63, ValueError, "out of range for int"),
            ("u64", -1, ValueError, "out of range for u64"),
            ("cell<u8>", 256, ValueError, "out of range for u8"),
            ("u8", 256, ValueError, "out of range for u8"),
            ("f32", 1e300, ValueError, "out of range for f32"),
            ("bool", 1, TypeError, "expected bool"),
            ("char", "ab", TypeError, "expected char"),
            ("str", b"a", TypeError, "found bytes"),
            ("str", "\ud800", UnicodeError, "surrogates"),
            ("decimal", 0.1, TypeError, "found float"),
            ("[str]", "abc", TypeError, "found str"),
            ("[int]", [1, None], TypeError, "found NoneType"),
            ("map<int, int>", [1], TypeError, "found list"),
            ("(int, int)", (1,), TypeError, "2 members"),
            (ORDER, {"venue": "X"}, TypeError, "`qty`"),
            (ORDER, {"venue": "X", "qty": 1, "side": 2}, TypeError, "only 2 fields"),
            (SHAPE, "Ball", TypeError, "no variant 'Ball'"),
            (SHAPE, "Box", TypeError, "2 members"),
            ("[int]", self.site.new("[u8]", b"a"), TypeError, r"found \[u8\]"),
            ("map<", {}, klosure.Error, "column"),
            ("int\0x", 1, ValueError, "NUL"),
        ]
        for spelling, value, error, words in cases:
            with self.subTest(spelling), self.assertRaisesRegex(error, words):
                self.site.new(spelling, value)

    def test_a_struct_is_made_from_anything_that_names_its_fields(self) -> None:
        @dataclass
        class Order:
            qty: int
            venue: str

        Swapped = namedtuple("Swapped", "qty venue")
        first = self.site.new(ORDER, ("X", 5))
        for given in {"qty": 5, "venue": "X"}, Order(5, "X"), Swapped(5, "X"), first:
            self.assertEqual(self.site.new(ORDER, given), first)
        self.assertEqual((first.venue, first["qty"], first[-1]), ("X", 5, 5))
        self.assertEqual(first._asdict(), {"venue": "X", "qty": 5})
        self.assertEqual(repr([first]), '[Order { venue: "X", qty: 5 }]')
        self.assertIn(self.site.new(ORDER, ("X", 5)), {first})
        self.assertNotEqual(self.site.new(ORDER, ("X", 6)), first)
        self.assertRaises(AttributeError, getattr, first, "price")
        self.assertRaises(IndexError, first.__getitem__, 2**32)

    def test_a_field_may_have_the_name_of_a_method(self) -> None:
        entry = self.site.shared("entry", "struct E { value: int, type: str }", (1, "a"))
        entry.value += 1
        self.assertEqual((entry.value, entry.type, tuple(entry)), (2, "a", (2, "a")))
        self.assertEqual(pickle.loads(pickle.dumps(entry)), entry)

    def test_a_variant(self) -> None:
        grow = self.closure(
            "|s: Shape| match s { Shape::Box(n, t) => Shape::Box(n + 1, t), _ => s }", SHAPE
        )
        box = grow(("Box", 1, "a"))
        self.assertEqual((box.variant, *grow(box)), ("Box", 3, "a"))
        self.assertEqual(grow("Dot").variant, "Dot")

    def test_an_object_that_contains_itself(self) -> None:
        node: dict[str, Any] = {"children": []}
        node["children"].append(node)
        self.assertRaises(RecursionError, self.site.new, "struct N { children: [N] }", node)

    def test_what_python_drops_is_released(self) -> None:
        with klosure.open(heap_size=16 << 20) as small:
            texts = small.shared("texts", "map<int, [str]>")
            channel = small.channel(None, "chan<[str]>", 1)
            large = "x" * (1 << 20)
            for _ in range(40):
                texts[0] = [large]
                self.assertRaises(TypeError, texts.__setitem__, 0, [large, 1])
                self.assertTrue(channel.try_send(next(iter(texts.values()))))
                self.assertFalse(channel.try_send([large]))
                self.assertEqual(channel.recv()[0], large)
                with small.lock(texts):
                    small.new("cell<str>", large).value = large
            with self.assertRaises(MemoryError):
                texts[0] = [large] * 20


class Containers(Case):
    def test_a_map_is_a_mapping(self) -> None:
        hits = self.site.shared("hits", "map<str, int>", {"a": 1})
        self.assertIsInstance(hits, MutableMapping)
        hits.update({"b": 2}, c=3)
        self.assertEqual((hits.add("a"), hits.add("d", 4), hits.setdefault("b", 9)), (2, 4, 2))
        del hits["c"]
        self.assertEqual(hits, {"a": 2, "b": 2, "d": 4})
        self.assertEqual(json.loads(self.command("get", self.name, "hits")), dict(hits))
        self.assertEqual((hits.get("x"), hits.get("x", default=0)), (None, 0))
        self.assertEqual((hits.pop("d"), hits.pop("d", 7), "d" in hits), (4, 7, False))
        with self.assertRaises(KeyError) as caught:
            hits["x"]
        self.assertEqual(caught.exception.args, ("x",))
        self.assertEqual({hits.popitem(), hits.popitem()}, {("a", 2), ("b", 2)})
        self.assertRaises(KeyError, hits.popitem)

    def test_a_loop_walks_a_snapshot(self) -> None:
        squares = self.site.shared("squares", "map<int, int>", {n: n * n for n in range(1000)})
        seen = {}
        for key, value in squares.items():
            squares.clear()
            seen[key] = value
        self.assertEqual(seen, {n: n * n for n in range(1000)})

    def test_a_change_to_a_snapshot_is_refused(self) -> None:
        lists = self.site.shared("lists", "map<str, [int]>", {"a": [1]})
        self.assertRaisesRegex(TypeError, "snapshot", lists["a"].append, 2)
        self.assertRaisesRegex(TypeError, "snapshot", lists.value.__setitem__, "b", [])
        lists["a"] = [*lists["a"], 2]
        self.assertEqual(lists, {"a": [1, 2]})

    def test_a_sorted_map(self) -> None:
        book = self.site.shared("book", "sorted_map<int, str>")
        self.assertIsNone(book.first_key())
        book.update({30: "c", 10: "a", 20: "b"})
        self.assertEqual((list(book), list(reversed(book))), ([10, 20, 30], [30, 20, 10]))
        self.assertEqual((book.first_key(), book.last_key()), (10, 30))
        self.assertEqual((book.floor_key(25), book.ceiling_key(25)), (20, 30))
        self.assertEqual(list(book.range(10, 30, reverse=True)), [(20, "b"), (10, "a")])
        self.assertEqual(list(book.range(30)), [(30, "c")])

    def test_a_cache(self) -> None:
        pages = self.site.shared("pages", "cache<int, str>", max_bytes=1 << 16)
        for number in range(1000):
            pages.put(number, "x" * 100, ttl=3600)
        self.assertTrue(0 < len(pages) < 1000)
        pages.put(-1, "gone", ttl=0)
        self.assertEqual((pages.get(-1), pages[999]), (None, "x" * 100))

    def test_arrays_and_deques(self) -> None:
        for spelling in "[int]", "deque<int>":
            items = self.site.shared(spelling, spelling, range(3))
            self.assertIsInstance(items, Sequence)
            items.extend([3, 4])
            items[-1] = 9
            self.assertEqual((items.add(0, 5), items.pop(), items[1::2]), (5, 9, [1, 3]))
            self.assertEqual((list(reversed(items)), 2 in items), ([3, 2, 1, 5], True))
            self.assertRaises(IndexError, items.__getitem__, 4)
            self.assertRaises(IndexError, items.__getitem__, -5)
            items.clear()
            self.assertRaises(IndexError, items.pop)
        items.appendleft(1)
        items.appendleft(2)
        self.assertEqual(items.popleft(), 2)


class Blocks(Case):
    def test_an_exception_undoes_a_block_and_what_joined_it(self) -> None:
        cash, book = self.site.shared("cash", "int", 10), self.site.shared("book", ORDER)
        with self.assertRaises(ZeroDivisionError), self.site.lock(cash):
            cash.value -= 3
            book.qty += 3
            raise ZeroDivisionError
        self.assertEqual((cash.value, book.qty), (10, 0))
        with self.site.lock(cash, book):
            cash.add(1)
            with self.assertRaises(KeyError), self.site.lock(book):
                book.qty = 5
                raise KeyError
        self.assertEqual((cash.value, book.qty), (11, 0))

    def test_messages_are_part_of_a_block(self) -> None:
        orders, fills = (self.site.channel(None, "chan<str>", 1) for _ in range(2))
        orders.send("buy")
        with self.assertRaises(KeyError), self.site.lock():
            fills.send(orders.recv())
            raise KeyError
        self.assertIsNone(fills.try_recv())
        with self.site.lock():
            fills.send(f"{orders.recv()} {self.site.attempts()}")
        self.assertEqual((orders.try_recv(), fills.recv()), (None, "buy 1"))

    def test_misuse(self) -> None:
        cash = self.site.shared("cash", "int")
        self.assertRaisesRegex(TypeError, "shared variable", self.site.lock, 5)
        self.assertRaisesRegex(TypeError, "truth", bool, cash)
        outer, inner = self.site.lock(cash), self.site.lock(cash)
        with outer:
            self.assertRaisesRegex(klosure.Error, "open already", outer.__enter__)
            with inner:
                self.assertRaisesRegex(klosure.Error, "within", outer.__exit__, None, None, None)
            with self.assertRaises(klosure.Error) as caught:
                self.site.publish("x", 1)
            self.assertEqual(caught.exception.code, "in_lock")
        with klosure.open(self.name) as other:
            self.assertRaisesRegex(klosure.Error, "another Run", other.lock(cash).__enter__)


class Scripts(Case):
    def test_a_closure_of_another_process_shares_its_state(self) -> None:
        self.command(
            "eval",
            "--name",
            self.name,
            'shared var n = 0; publish("add", |k: int| { n += k; [n, k] })',
        )
        add = self.site.lookup("add", "fn(int) -> [int]")
        self.assertEqual(
            (add(5), add(-2), self.site.shared("n", "int").value), ([5, 5], [3, -2], 3)
        )
        self.assertRaisesRegex(TypeError, "takes 1 argument, not 0", add)
        self.assertRaises(TypeError, self.site.lookup, "add", "fn() -> int")
        self.assertRaises(KeyError, self.site.lookup, "absent")

    def test_many_arguments(self) -> None:
        names = [f"a{n}" for n in range(20)]
        join = self.closure(f"|{', '.join(f'{n}: [str]' for n in names)}| a0[0] + a19[0]")
        self.assertEqual(join(*([name] for name in names)), "a0a19")

    def test_an_error_has_the_scripts_code_and_trace(self) -> None:
        divide = self.closure("|n: int| 1 / n")
        with self.assertRaises(ZeroDivisionError) as caught:
            divide(0)
        error = pickle.loads(pickle.dumps(caught.exception))
        self.assertEqual((type(error), error.code), (klosure.DivideByZeroError, "divide_by_zero"))
        self.assertIn("1 / n", error.report)
        self.assertIn("eval.klo", error.__notes__[0])

    def test_errors_of_a_program(self) -> None:
        cases = [
            ("let x: int = true;", "compile"),
            ("[1][2];", "out_of_range"),
            ("exit(3);", "exit"),
        ]
        for source, code in cases:
            with self.assertRaises(klosure.Error) as caught:
                self.site.eval(source)
            self.assertEqual(caught.exception.code, code)
        self.assertRaises(FileNotFoundError, self.site.execute, "absent.klo")

    def test_a_script_gets_only_what_it_is_allowed(self) -> None:
        find = self.closure('|| env("KLOSURE")')
        self.site.allow(files=True)
        self.assertRaisesRegex(klosure.Error, "allow", find)
        self.site.allow(environment=True)
        self.assertEqual(find(), os.environ["KLOSURE"])

    def test_a_job(self) -> None:
        gate = self.site.channel(None, "chan<int>", 1)
        job = self.closure("async |gate: chan<int>| gate.recv()! + 1")(gate)
        self.assertRaises(TimeoutError, job.result, timeout=0.001)
        gate.send(4)
        self.assertIs(self.site.select(job), job)
        self.assertEqual(job.result(), 5)


class Runs(Case):
    def test_opening(self) -> None:
        self.assertRaises(FileNotFoundError, klosure.open, "absent", mode="join")
        self.assertRaises(FileExistsError, klosure.open, self.name, mode="create")
        self.assertRaisesRegex(OSError, "name", klosure.open, "a/b")
        self.assertRaises(ValueError, klosure.open, mode="make")
        with klosure.open(self.name) as again:
            self.assertEqual((self.site.created, again.created), (True, False))

    def test_names_and_saving(self) -> None:
        self.site.publish("limit", 5)
        self.site.publish("venues", ["X"], "[str]")
        self.site.unpublish("limit")
        self.assertRaisesRegex(TypeError, "needs its type", self.site.publish, "x", [1])
        path = os.path.join(os.environ["KLOSURE_DIR"], "..", "saved")
        self.site.save(path)
        self.command("restore", path, "restored")
        self.addCleanup(klosure.remove, "restored")
        with klosure.open("restored") as restored:
            self.assertEqual(restored.lookup("venues"), ["X"])
            self.assertRaises(KeyError, restored.lookup, "limit")

    def test_nothing_is_used_after_the_close(self) -> None:
        order, hits = self.site.new(ORDER, ("X", 1)), self.site.shared("hits", "map<int, int>")
        walk = iter(hits)
        with self.site.lock(hits):
            hits[1] = 1
            self.site.close()
        for use in lambda: order.qty, lambda: len(hits), lambda: next(walk), lambda: hits.type:
            self.assertRaisesRegex(klosure.Error, "closed", use)
        self.assertEqual(repr((hits, order)), "(<closed klosure.Map>, <closed klosure.Record>)")
        self.assertEqual(self.command("get", self.name, "hits").split(), ['{"1":', "1}"])
        self.until_stat_shows(f"\n{os.getpid()} ", present=False)
