"""Pipes, and the console that Wine makes of a terminal."""

import gzip
import json
import os
import pty
import re
import select
import signal
import subprocess
import termios
import time
from contextlib import contextmanager, suppress

from support.cli import BINARY, json_lines, textlite
from support.corpora import tickets, write_csv

TEXT = "Données модель"


@contextmanager
def in_console(*arguments, cwd=None):
    """Gives the terminal's other end, and the process."""
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    command = [
        "setsid",
        "--ctty",
        "sh",
        "-c",
        'stty cols 400 rows 50 susp undef; exec "$@"',
        "-",
        BINARY,
        *arguments,
    ]
    with subprocess.Popen(
        command, cwd=cwd, env=os.environ | {"TERM": "xterm", "NO_COLOR": ""}, **streams
    ) as process:
        os.close(theirs)
        try:
            yield ours, process
        finally:
            process.kill()
            os.close(ours)


def screen_until(terminal, wanted):
    """What appears, without spaces, for which Wine may move the cursor instead."""
    shown = b""
    while wanted not in (text := re.sub(rb"\x1b\[\??\d*[ACDKhl]| ", b"", shown).decode(errors="replace")):
        assert select.select([terminal], [], [], 20)[0], text
        with suppress(OSError):
            shown += os.read(terminal, 4096)
            continue
        raise AssertionError(text)
    return text


def test_bytes_pass_through_pipes_unchanged():
    text = "one\r\ntwo \x1a three\n"
    for stdin in (text, gzip.compress(text.encode())):
        output = textlite("langid", "--json", "--text-file", "-", stdin=stdin).stdout
        assert "\r" not in output and json.loads(output) == json_lines("langid", text.strip())[0]


def test_an_error_is_shown_in_colour_and_in_unicode():
    with in_console("run", "Données.tflite", "good") as (terminal, _):
        assert re.search(r"\[1;31merror:.*Données", screen_until(terminal, "Données.tflite"))


def test_what_is_typed_arrives_in_unicode_and_control_z_ends_it():
    with in_console("langid", "--json", "--input", "-") as (terminal, process):
        while termios.tcgetattr(terminal)[3] & termios.ICANON:  # until Wine takes the keys
            time.sleep(0.05)
        os.write(terminal, f"{TEXT}\r".encode())
        screen_until(terminal, textlite("langid", "--json", TEXT).stdout.strip().replace(" ", ""))
        os.write(terminal, b"\x1a\r")
        assert process.wait(20) == 0


def test_control_c_leaves_the_old_file_and_no_draft(tmp_path):
    table = write_csv(tmp_path / "rows.csv", tickets(100_000))
    (tmp_path / "out").mkdir()
    model = tmp_path / "out" / "model.tflite"
    model.write_bytes(b"old")
    with in_console("train", table, model) as (terminal, process):
        screen_until(terminal, "%")
        assert len(os.listdir(model.parent)) == 2
        os.write(terminal, b"\x03")
        assert process.wait(20) not in (0, -signal.SIGKILL)
    textlite("--version")  # by now the server has closed what the process left
    assert os.listdir(model.parent) == ["model.tflite"] and model.read_bytes() == b"old"
