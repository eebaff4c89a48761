"""Stock MediaPipe as an oracle.

It runs in a process of its own: with no network, since it may report usage, and so that a crash is only a
refusal. One process serves all tests, because it takes seconds to start.
"""

import atexit
import functools
import json
import subprocess
import sys
from pathlib import Path

import pytest

ISOLATIONS = [["unshare", "--net"], ["unshare", "--map-root-user", "--net"]]


class Refused(Exception):
    """MediaPipe did not load the model, or did not answer."""


def classify(model, texts):
    """For each text, label to score from TextClassifier's first head, best first."""
    return _ask("classify", model, texts)["answers"]


def embed(model, texts):
    """For each text, the vector from TextEmbedder's first head."""
    return _ask("embed", model, texts)["answers"]


def detect_language(model, texts):
    """For each text, language to probability."""
    return _ask("detect_language", model, texts)["answers"]


def classify_images(model, paths):
    """For each picture file, label to score."""
    return _ask("classify_image", model, [str(path) for path in paths])["answers"]


def embed_images(model, paths):
    return _ask("embed_image", model, [str(path) for path in paths])["answers"]


def peak_memory(task, model, text):
    """The most resident bytes while `task` ("classify" or "embed") loads the model and reads the text."""
    return _ask(task, model, [text])["peak_bytes"]


def without_network():
    """The words to put before a command."""
    for isolation in ISOLATIONS:
        if subprocess.run([*isolation, "true"], capture_output=True).returncode == 0:
            return isolation
    pytest.skip("this system cannot start MediaPipe without a network")


@functools.cache
def _worker():
    command = [*without_network(), sys.executable, "-P", Path(__file__).with_name("mediapipe_worker.py")]
    pipe = subprocess.PIPE
    process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True)
    atexit.register(process.communicate)
    assert process.stdout.readline() == "ready\n", "MediaPipe does not start"
    return process


def _ask(task, model, inputs):
    worker = _worker()
    print(
        json.dumps({"task": task, "model": str(model), "inputs": list(inputs)}), file=worker.stdin, flush=True
    )
    line = worker.stdout.readline()
    if not line:
        _worker.cache_clear()
        raise Refused(f"MediaPipe crashed with status {worker.wait()}")
    reply = json.loads(line)
    if "error" in reply:
        raise Refused(reply["error"])
    return reply
