"""The command under Wine beside Linux's, in turns. `make bench-windows` runs it."""

import json
import os
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

from huggingface_hub import snapshot_download
from timing import Contender, milliseconds
from workloads import DATA, DISTILBERT, TEXTLITE

PROGRAMS = {"Linux": TEXTLITE, "Wine": Path(os.environ["TEXTLITE_BINARY"])}
FOLDER = Path(os.environ["TEXTLITE_WINDOWS"]).parent / "bench"


def output_of(system: str, arguments: list[object]) -> bytes:
    command = [str(PROGRAMS[system]), *map(str, arguments)]
    return subprocess.run(command, cwd=FOLDER / system, capture_output=True, check=True).stdout


def whole_job(system: str, arguments: list[object]) -> Contender:
    return lambda: milliseconds(lambda: output_of(system, arguments))


def one_text(system: str, arguments: list[object]) -> Contender:
    return lambda: json.loads(output_of(system, [*arguments, "--seconds", 0.25, "--json"]))["median_ms"]


def main() -> None:
    checkpoint = snapshot_download(DISTILBERT.checkpoint, allow_patterns=["*.json", "*.txt", "*.safetensors"])
    banking = DATA / "banking77"
    jobs: list[tuple[str, int, list[object]]] = [
        ("start", 9, ["--version"]),
        ("export DistilBERT", 3, ["export", "-m", checkpoint, "float.tflite"]),
        ("quantize it", 3, ["quantize", "float.tflite", "int8.tflite", "--quantize", "int8-dynamic"]),
        ("one text, int8", 3, ["bench", "int8.tflite", "--tokens", 25, "--threads", 1]),
        ("one text, float", 3, ["bench", "float.tflite", "--tokens", 25, "--threads", 1]),
        ("evaluate on SST-2", 3, ["eval", "int8.tflite", DATA / "sst2" / "dev.tsv"]),
        ("train on Banking77", 1, ["train", banking / "train.csv", "banking.tflite"]),
        ("evaluate on Banking77", 5, ["eval", "banking.tflite", banking / "test.csv"]),
        ("identify languages", 5, ["langid", "--json", "--input", DATA / "langid" / "test.tsv"]),
    ]
    for system in PROGRAMS:
        (FOLDER / system).mkdir(parents=True, exist_ok=True)
    print(f"{'':24}{'Linux, ms':>10}{'Wine, ms':>10}{'ratio':>7}{'less the start':>16}")
    start = dict.fromkeys(PROGRAMS, 0.0)
    for title, rounds, arguments in jobs:
        if sys.argv[1:] and not any(word in title for word in [*sys.argv[1:], "start"]):
            continue
        turn = one_text if arguments[0] == "bench" else whole_job
        times: dict[str, list[float]] = {system: [] for system in PROGRAMS}
        for _ in range(rounds):
            for system in PROGRAMS:
                times[system].append(turn(system, arguments)())
        linux, wine = (statistics.median(times[system]) for system in PROGRAMS)
        row = f"{title:24}{linux:10.1f}{wine:10.1f}{wine / linux:7.2f}"
        if title == "start":
            start = {"Linux": linux, "Wine": wine}
        elif turn is whole_job:
            row += f"{(wine - start['Wine']) / (linux - start['Linux']):16.2f}"
        print(row, flush=True)
    if not sys.argv[1:]:
        shutil.rmtree(FOLDER)


if __name__ == "__main__":
    main()
