"""Runs the textlite command as a user would."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("TEXTLITE_BINARY", ROOT / "build" / "textlite")).resolve()


def textlite(*arguments, status=0, stdin=None, env=None, **options):
    """Returns the finished process, after checking its exit status. `stdin` is text or bytes."""
    process = subprocess.run(
        [BINARY, *map(str, arguments)],
        input=stdin.encode() if isinstance(stdin, str) else stdin or b"",
        env={**os.environ, **(env or {})},
        capture_output=True,
        timeout=1800,
        **options,
    )
    process.stdout = process.stdout.decode()
    process.stderr = process.stderr.decode(errors="replace")
    assert "Sanitizer" not in process.stderr and "runtime error:" not in process.stderr, process.stderr
    assert process.returncode == status, f"exit status {process.returncode}\n{process.stderr}"
    return process


def json_lines(command, *arguments, **options):
    output = textlite(command, "--json", *arguments, **options).stdout
    return [json.loads(line) for line in output.split("\n") if line]


def scores_by_label(line):
    return {entry["label"]: entry["score"] for entry in line["labels"]}


def error_of(*arguments, **options):
    """The message of a command that must fail on bad input."""
    return textlite(*arguments, status=1, **options).stderr
