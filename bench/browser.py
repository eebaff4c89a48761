"""Times the npm package in Chromium beside onnxruntime-web, LiteRT.js and transformers.js.

usage: browser.py [relaxed] [simd] [start]; `make bench-web` prepares and runs it
"""

import json
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import urllib.parse
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from timing import INT8, OURS, TURN_SECONDS, Race, cosine, exported, textlite
from workloads import DISTILBERT, FOLDER, LENGTHS, MINILM, ROOT, Workload

ROUNDS = 7
# MiniLM as transformers.js takes it.
WEB_MINILM, WEB_FILES = "Xenova/all-MiniLM-L6-v2", ["*.json", "onnx/model_quantized.onnx"]
SENTENCE = (
    "the old man walked into town early that morning and bought some bread before he went home to read a "
    "long letter from his sister who lived near the sea with her two young children"
)
# What each library fetches where the engine lacks relaxed SIMD. onnxruntime-web never uses it.
WITHOUT_RELAXED = {"textlite-relaxed": "textlite-simd", "litert_wasm_internal": "litert_wasm_compat_internal"}


class Site(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.results: queue.Queue[Any] = queue.Queue()
        self.relaxed = True
        self.folders = {
            "/textlite/": ROOT / "bindings" / "javascript" / "dist",
            "/models/": FOLDER,
            f"/hub/{WEB_MINILM}/": Path(snapshot_download(WEB_MINILM, allow_patterns=WEB_FILES)),
            "/": ROOT / "bench" / "web",
        }
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def visit(self, job: dict[str, Any]) -> dict[str, Any]:
        """Opens the page in a new browser with an empty cache."""
        address = f"http://127.0.0.1:{self.server_port}/#{urllib.parse.quote(json.dumps(job))}"
        flags = ["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"]
        flags += ["--disable-component-update", *["--no-sandbox"] * (os.geteuid() == 0)]
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
            command = ["chromium", *flags, f"--user-data-dir={profile}", address]
            with subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True) as browser:
                try:
                    result: str | dict[str, Any] = self.results.get(timeout=300)
                finally:
                    os.killpg(browser.pid, signal.SIGKILL)
        if isinstance(result, str):
            raise SystemExit(result)
        return result


class Handler(SimpleHTTPRequestHandler):
    server: Site

    def translate_path(self, path: str) -> str:
        for old, new in {} if self.server.relaxed else WITHOUT_RELAXED.items():
            path = path.replace(old, new)
        prefix = next(prefix for prefix in self.server.folders if path.startswith(prefix))
        self.directory = str(self.server.folders[prefix])
        return super().translate_path("/" + path.removeprefix(prefix))

    def do_POST(self) -> None:
        self.server.results.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

    def log_message(self, *_: object) -> None:
        pass


def job_for(
    workload: Workload, tokens: int, peers: dict[str, tuple[str, str]], rounds: int
) -> dict[str, Any]:
    """textlite and transformers.js take the text. The others are spared the tokenizing."""
    ours = exported(workload, INT8)
    text = " ".join((SENTENCE.split() * tokens)[: tokens - 2])
    (line,) = textlite("tokenize", ours, text)
    assert len(line["ids"]) == tokens
    contenders = {OURS: ("textlite", f"/models/{ours.name}"), **peers}
    inputs = {"task": workload.task, "text": text, "ids": line["ids"]}
    return inputs | {"contenders": contenders, "rounds": rounds, "turnSeconds": TURN_SECONDS}


def report(title: str, times: dict[str, list[float]], answers: dict[str, list[float]]) -> None:
    def agreement(_: Race, name: str) -> str:
        return "" if name == OURS else f"answers' cosine {cosine(answers[OURS], answers[name]):.4f}"

    Race(times).report(title, agreement)


def latency(site: Site, workload: Workload, tokens: int) -> None:
    files = {
        "onnxruntime-web": ("onnx", workload.file(f"plain.{INT8}", "onnx")),
        "onnxruntime-web, fused": ("onnx", workload.file(f"fused.{INT8}", "onnx")),
        "LiteRT.js, litert-torch": ("litert", workload.file(f"torch{tokens}.{INT8}", "tflite")),
        "LiteRT.js, our own file": ("litert", exported(workload, INT8, tokens)),
    }
    peers = {name: (runtime, f"/models/{path.name}") for name, (runtime, path) in files.items()}
    result = site.visit(job_for(workload, tokens, peers, ROUNDS))
    report(
        f"{workload.name}, {tokens} tokens, relaxed SIMD {'on' if site.relaxed else 'off'}",
        {name: entry["times"] for name, entry in result.items()},
        {name: entry["answer"] for name, entry in result.items()},
    )


def start(site: Site) -> None:
    job = job_for(MINILM, LENGTHS[0], {"transformers.js": ("transformers", WEB_MINILM)}, 0)
    times: dict[str, list[float]] = {name: [] for name in job["contenders"]}
    answers = {}
    for _ in range(ROUNDS):
        for name, contender in job["contenders"].items():
            entry = site.visit(job | {"contenders": {name: contender}})[name]
            times[name].append(entry["firstAnswer"])
            answers[name] = entry["answer"]
    report("minilm, from a cold page to the first answer", times, answers)


def main(parts: list[str]) -> None:
    site = Site()
    for part in parts:
        site.relaxed = part != "simd"
        if part == "start":
            start(site)
            continue
        for workload in (MINILM, DISTILBERT):
            for tokens in LENGTHS:
                latency(site, workload, tokens)


if __name__ == "__main__":
    if not set(sys.argv[1:]) <= {"relaxed", "simd", "start"}:
        sys.exit(__doc__)
    main(sys.argv[1:] or ["relaxed", "simd", "start"])
