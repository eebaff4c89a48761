"""What the tests of the Windows release share. They run under tests/windows/under-wine."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.cli import ROOT

RELEASE = Path(os.environ["TEXTLITE_WINDOWS"])
WINE = os.environ["WINELOADER"]
MINGW = "x86_64-w64-mingw32"


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


def compile_c(program, *arguments):
    subprocess.run([f"{MINGW}-gcc-posix", *arguments, "-o", program], check=True)
    return program


@pytest.fixture(scope="session")
def hold(tmp_path_factory):
    """`with hold(path, how) as is_held` has another Windows program keep a file open."""
    program = compile_c(
        tmp_path_factory.mktemp("hold") / "hold.exe", ROOT / "tests/windows/hold.c", "-municode"
    )

    @contextmanager
    def holding(path, how="read"):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([WINE, program, windows_path(path), how], **pipes) as process:
            yield process.stdout.readline().strip() == b"held"

    return holding
