"""Runs textlite, and times contenders in interleaved rounds."""

import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from workloads import TEXTLITE, Workload

TURN_SECONDS = 0.25
OURS = "textlite"
INT8 = "int8-dynamic"

Contender = Callable[[], float]


def textlite(*arguments: object, stdin: str = "", isa: str = "") -> list[Any]:
    """The JSON lines that a command prints."""
    command = [str(TEXTLITE), *map(str, arguments), "--json"]
    environment = os.environ | {"TEXTLITE_ISA": isa}
    process = subprocess.run(command, input=stdin, capture_output=True, text=True, env=environment)
    if process.returncode:
        raise SystemExit(process.stderr)
    return [json.loads(line) for line in process.stdout.split("\n") if line]


def exported(workload: Workload, mode: str, length: int | None = None, batch: int = 1) -> Path:
    """textlite's file: the one that users get by default, or one fixed at a length."""
    path = workload.file(f"ours{length or ''}{f'.batch{batch}' * (batch > 1)}.{mode}", "tflite")
    if not path.exists():
        flags = ["--quantize", mode] * (mode != "float32") + ["--sequence-length", str(length)] * bool(length)
        textlite(
            "export", "-m", workload.checkpoint, "--task", workload.task, "--batch-size", batch, *flags, path
        )
    return path


def our_latency(path: Path, tokens: int, threads: int = 1, isa: str = "") -> Contender:
    flags = ["--threads", threads, "--seconds", TURN_SECONDS] + ["--tokens", tokens] * bool(tokens)
    return lambda: textlite("bench", path, *flags, isa=isa)[0]["median_ms"]


def milliseconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - start)


def latency(action: Callable[[], object]) -> Contender:
    """As `textlite bench` does it: one run to warm up, then the median of a turn's runs."""

    def turn() -> float:
        action()
        times: list[float] = []
        while len(times) < 3 or sum(times) < 1000 * TURN_SECONDS:
            times.append(milliseconds(action))
        return statistics.median(times)

    return turn


def cosine(ours: Any, theirs: Any) -> float:
    return float(np.vdot(ours, theirs) / np.linalg.norm(ours) / np.linalg.norm(theirs))


@dataclass
class Race:
    """Each contender's milliseconds in each round."""

    times: dict[str, list[float]]

    @staticmethod
    def run(contenders: dict[str, Contender], rounds: int) -> "Race":
        times: dict[str, list[float]] = {name: [] for name in contenders}
        for number in range(rounds):
            fastest_peer = min((min(t) for name, t in times.items() if t and name != OURS), default=0.0)
            for name, turn in contenders.items():
                hopeless = number > 1 and name != OURS and min(times[name]) > 1.5 * fastest_peer
                if not hopeless or "own file" in name:
                    times[name].append(turn())
        return Race(times)

    def median(self, name: str) -> float:
        return statistics.median(self.times[name])

    def fastest_peer(self) -> str:
        return min((name for name in self.times if name != OURS), key=self.median)

    def ratios(self, peer: str) -> list[float]:
        """How many times as fast as the peer textlite was, round by round."""
        return [theirs / ours for theirs, ours in zip(self.times[peer], self.times[OURS], strict=False)]

    def verdict(self, peer: str) -> str:
        ratios = self.ratios(peer)
        return f"{statistics.median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})"

    def report(self, title: str, notes: Callable[["Race", str], str] | None = None) -> None:
        print(f"\n{title}: {self.verdict(self.fastest_peer())} as fast as {self.fastest_peer()}")
        for name in sorted(self.times, key=self.median):
            verdict = "" if name == OURS else self.verdict(name)
            note = notes(self, name) if notes else ""
            print(f"  {name:28} {self.median(name):9.2f} ms  {verdict:24}{note}", flush=True)
