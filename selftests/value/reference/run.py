# SPDX-License-Identifier: MIT
"""run.py KLOSURE BUILTIN_LIST [SEED]: runs cases.py on both engines, and prints TAP."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from random import Random

from cases import CASES, Case
from values import Raises, literal, show

ROUNDS = 2000 if os.environ.get("KLOSURE_TEST_FULL") else 60
ENGINES: dict[str, list[str]] = {"machine code": [], "the interpreter": ["--interp"]}

Rows = list[list[object]]


def draw(case: Case, seed: str) -> Rows:
    """Each case has its own stream, so adding one changes the inputs of no other."""
    random = Random(f"{seed} {case.code} {[source.type for source in case.sources]}")
    return [[source.draw(random) for source in case.sources] for _ in range(ROUNDS)]


def program(case: Case, rows: Rows, name: str) -> str:
    """Prints a line for each row. The operands come from arrays, so nothing is folded."""
    columns = bindings = ""
    for variable, source, column in zip("abc", case.sources, zip(*rows, strict=True), strict=False):
        columns += f"let all_{variable}: [{source.type}] = {literal(list(column))};\n"
        bindings += f"let {variable} = all_{variable}[row]; "
    return f"""fn {name}() {{
        {columns}
        for row in 0..{len(rows)} {{
            {bindings}
            try {{ let result = {{ {case.code} }}; print([result]); }} catch e {{ print(e.code); }}
        }}
    }}
    {name}();
    """


def expected(case: Case, row: list[object]) -> str:
    try:
        return show([case.reference(*row)])
    except Raises as error:
        return str(error)


def differences(case: Case, rows: Rows, outputs: dict[str, Iterator[str]]) -> Iterator[str]:
    for row in rows:
        wanted = expected(case, row)
        for engine, lines in outputs.items():
            if (got := next(lines, "nothing")) != wanted:
                yield f"{literal(row)} gives {got} on {engine}, not {wanted}"


def run(command: list[str]) -> Iterator[str]:
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    return iter(output.decode().split("\n"))


def unchecked(builtin_list: Path) -> list[str]:
    """A built-in that only computes needs a case, so one that lacks EXTERNAL is noticed too."""
    rows = re.findall(r"^BUILTIN\((\w+),([^)]*)\)", builtin_list.read_text(), re.MULTILINE)
    computing = {name for name, rest in rows if "EXTERNAL" not in rest}
    checked = {name for case in CASES for name in case.builtins}
    return [f"{name} is not EXTERNAL, and has no case" for name in sorted(computing - checked)] + [
        f"{name} is no built-in that only computes" for name in sorted(checked - computing)
    ]


def main(klosure: str, builtin_list: str, seed: str = "0") -> int:
    inputs = [(case, draw(case, seed)) for case in CASES]
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".klo") as file:
        file.writelines(program(case, rows, f"case{i}") for i, (case, rows) in enumerate(inputs))
        file.flush()
        outputs = {name: run([klosure, "run", *how, file.name]) for name, how in ENGINES.items()}

    results = [("every built-in that only computes has a case", unchecked(Path(builtin_list)))]
    for case, rows in inputs:
        title = " ".join(case.builtins) if "\n" in case.code else case.code
        title = title or case.reference.__name__
        types = ", ".join(source.type for source in case.sources)
        results.append((f"{title}, on {types}", list(differences(case, rows, outputs))))

    print(f"TAP version 13\n1..{len(results)}")
    for number, (title, faults) in enumerate(results, 1):
        for fault in faults[:6]:
            print("#", fault)
        print("not ok" if faults else "ok", number, title)
    return any(faults for _, faults in results)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
