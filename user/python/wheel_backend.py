# SPDX-License-Identifier: MIT
"""pip's build backend (PEP 517): `make python`, packed as a wheel.

It needs only the standard library, so pip has nothing to download, with or without isolation.
"""

import base64
import csv
import hashlib
import io
import os
import re
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
OLDEST_PYTHON = (3, 11)


def version() -> str:
    makefile = ROOT / "Makefile"
    found = makefile.is_file() and re.search(r"^VERSION := (\S+)", makefile.read_text(), re.M)
    if not found:
        sys.exit(f"{ROOT} is not Klosure's checkout, of which the package needs all")
    return found[1]


def metadata() -> bytes:
    return (
        "Metadata-Version: 2.1\n"
        "Name: klosure\n"
        f"Version: {version()}\n"
        "Summary: Closures and state that processes share, and that survive kill -9\n"
        "License: MIT\n"
        f"Requires-Python: >={OLDEST_PYTHON[0]}.{OLDEST_PYTHON[1]}\n"
    ).encode()


def make_package() -> Path:
    """In the checkout's own build folder, so that what is already built is used."""
    if sys.version_info < OLDEST_PYTHON:
        sys.exit("Klosure needs Python 3.11 or later")
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        sys.exit("Python's headers are missing; on Debian: apt-get install python3-dev")
    build = os.environ.get("KLOSURE_BUILD", "build")
    jobs = len(os.sched_getaffinity(0))
    command = ["make", f"-j{jobs}", f"BUILD={build}", f"PYTHON={sys.executable}", "python"]
    if subprocess.run(command, cwd=ROOT).returncode:
        sys.exit("the build has failed; docs/building.md lists what it needs")
    return ROOT / build / "python" / "klosure"


def record(files: dict[str, bytes], own_name: str) -> bytes:
    text = io.StringIO()
    rows = csv.writer(text)
    for name, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
        rows.writerow([name, f"sha256={digest.decode()}", len(content)])
    rows.writerow([own_name, "", ""])
    return text.getvalue().encode()


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    platform = re.sub(r"[-.]", "_", sysconfig.get_platform())
    tag = f"cp{OLDEST_PYTHON[0]}{OLDEST_PYTHON[1]}-abi3-{platform}"
    stem = f"klosure-{version()}"
    info = f"{stem}.dist-info"
    paths = sorted(make_package().iterdir())
    files = {f"klosure/{path.name}": path.read_bytes() for path in paths if path.is_file()}
    files[f"{info}/LICENSE"] = (ROOT / "LICENSES" / "MIT.txt").read_bytes()
    files[f"{info}/METADATA"] = metadata()
    files[f"{info}/WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: klosure\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
    )
    files[f"{info}/RECORD"] = record(files, f"{info}/RECORD")
    name = f"{stem}-{tag}.whl"
    with zipfile.ZipFile(Path(wheel_directory, name), "w") as wheel:
        for path, content in files.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = 0o100644 << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED, 1)
    return name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    """The whole repository as it was committed, since the package is built from all of it."""
    stem = f"klosure-{version()}"
    archive = Path(sdist_directory, f"{stem}.tar.gz").resolve()
    information = f"--add-virtual-file={stem}/PKG-INFO:{metadata().decode()}"
    command = ["git", "archive", f"--prefix={stem}/", information, f"--output={archive}", "HEAD"]
    subprocess.run(command, cwd=ROOT, check=True)
    return archive.name
