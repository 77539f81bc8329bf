# SPDX-License-Identifier: MIT
"""textmate.py GRAMMAR FILE: prints the innermost scope at the start of each word of FILE.

It applies the rules as TextMate does: on each line, the earliest match among the current rules
wins, and of equals the one that is listed first.
"""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Rule = dict[str, Any]


def members(grammar: Rule, rule: Rule) -> Iterator[Rule]:
    for member in rule.get("patterns", []):
        if "include" in member:
            member = grammar["repository"][member["include"].removeprefix("#")]
        yield from [member] if "match" in member or "begin" in member else members(grammar, member)


def scopes(grammar: Rule, stack: list[Rule], line: str) -> list[str]:
    """One for each character. Rules that begin and end go on and off the stack."""
    found: list[str] = []
    while len(found) < len(line):
        top = stack[-1]
        choices = [(top["end"], top)] if "end" in top else []
        choices += [(rule.get("match") or rule["begin"], rule) for rule in members(grammar, top)]
        hits = [
            (match.start(), number, match.end())
            for number, (pattern, _) in enumerate(choices)
            if (match := re.compile(pattern).search(line, len(found)))
        ]
        start, number, end = min(hits, default=(len(line), -1, len(line)))
        found += [top.get("name", "") if "end" in top else ""] * (start - len(found))
        rule = choices[number][1]
        found += [rule.get("name", "")] * (end - start)
        if number == 0 and "end" in top:
            stack.pop()
        elif hits and "begin" in rule:
            stack.append(rule)
    return found


def main(grammar_path: str, path: str) -> None:
    grammar = json.loads(Path(grammar_path).read_text(encoding="utf-8"))
    stack = [grammar]
    for line in Path(path).read_text(encoding="utf-8").splitlines():
        found = scopes(grammar, stack, line)
        for word in re.finditer(r"\w+", line):
            print(word[0], found[word.start()])


if __name__ == "__main__":
    main(*sys.argv[1:])
