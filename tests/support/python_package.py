"""Runs programs that import the Python package, as built in the build folder."""

import os
import subprocess
import sys

from support.cli import ROOT

FILES = ROOT / "tests" / "compatibility" / "files"
PACKAGE_PATH = {"PYTHONPATH": str(ROOT / "build" / "python")}


def start_python(*arguments, env=None):
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        env={**os.environ, **PACKAGE_PATH, **(env or {})},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process, status=0):
    """Its standard output, after checking its exit status."""
    try:
        output, errors = process.communicate(timeout=600)
    finally:
        process.kill()
    assert process.returncode == status, errors
    return output
