"""The programs of the usual build, or of the cross build that TEXTLITE_DEVICE_BUILD names."""

import os
import subprocess
from pathlib import Path

from support.cli import BINARY

BUILD = Path(os.environ.get("TEXTLITE_DEVICE_BUILD", BINARY.parent)).resolve()


def run_program(name, *arguments):
    """Its standard output. It must succeed."""
    command = [*(BUILD / "emulator.txt").read_text().split(), BUILD / name, *map(str, arguments)]
    process = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert process.returncode == 0, f"exit status {process.returncode}\n{process.stderr[-3000:]}"
    return process.stdout
