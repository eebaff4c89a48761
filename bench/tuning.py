"""Tunes all-MiniLM-L6-v2 beside PyTorch.

usage: tuning.py [speed] [tasks] [few] [setfit] [full]

speed  One epoch on a sixth of Banking77: its time, and each process's peak memory. Under two minutes.
tasks  Tagging on WikiGold and regression on STS-B, with one recipe and one split. About a quarter of an hour.
few    Eight rows a label, five draws. About five minutes.
setfit The same draws of AG News, beside the setfit package. About forty minutes.
full   All of Banking77 and SST-2, with and without a size. About half an hour.
"""

import csv
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from workloads import DATA, ROOT, TEXTLITE

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
PEER = [ROOT / ".venv-torch" / "bin" / "python", Path(__file__).with_name("tuning_peer.py"), ENCODER]
SETFIT = [PEER[0], Path(__file__).with_name("setfit_peer.py"), ENCODER]
THREADS = os.environ.get("THREADS", "2")
TASK_EPOCHS = 3
SEEDS = {"token-classification": 1, "regression": 3}


def run(*command: object) -> tuple[Any, float]:
    """The JSON that a command prints, and its peak memory in MB."""
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return json.loads(output), usage.ru_maxrss * 1024 / 1e6


def tune(data: Path, model: Path, *flags: object) -> tuple[Any, float]:
    return run(TEXTLITE, "train", data, model, "--encoder", ENCODER, "--threads", THREADS, "--json", *flags)


def score(model: Path, data: Path) -> float:
    return 100 * run(TEXTLITE, "eval", model, data, "--threads", THREADS, "--json")[0]["value"]


def read_rows(name: str) -> list[list[str]]:
    with open(DATA / name, newline="", encoding="utf-8") as file:
        tabs = csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        return list(csv.reader(file) if name.endswith(".csv") else tabs)[1:]


def write_rows(path: Path, rows: list[Any]) -> Path:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def labelled(rows: list[list[str]]) -> list[Any]:
    return [{"text": text, "label": label} for text, label in rows]


def speed(folder: Path) -> None:
    rows = random.Random(0).sample(read_rows("banking77/train.csv"), 1600)
    data = write_rows(folder / "rows.jsonl", labelled(rows))
    theirs, their_memory = run(*PEER, THREADS, "classification", 1, 32, data)
    print(f"PyTorch: {theirs['epoch_seconds']:.1f} s for an epoch of {len(rows)} rows, {their_memory:.0f} MB")
    for flags in [[], ["--precision", "float32"]]:
        # Having held some rows out, it tunes again on all, and reports the time of that.
        ours, memory = tune(
            data, folder / "m.tflite", "--recipe", "plain", "--epochs", 1, "--batch-size", 32, *flags
        )
        seconds = ours["tuning"]["epoch_seconds"]
        print(
            f"textlite in {ours['tuning']['precision']}: {seconds:.1f} s, {memory:.0f} MB; "
            f"{theirs['epoch_seconds'] / seconds:.2f}x as fast, in {memory / their_memory:.2f} of the memory"
        )


def tasks(folder: Path) -> None:
    sentences = (DATA / "ner" / "test.conll").read_text(encoding="utf-8").strip().split("\n\n")
    words = [
        [line.split() for line in lines.splitlines()] for lines in sentences if "-DOCSTART-" not in lines
    ]
    sets: dict[str, list[Any]] = {
        "token-classification": [
            {"tokens": [w[0] for w in each], "ner_tags": [w[-1] for w in each]} for each in words
        ],
        "regression": [
            {"sentence1": first, "sentence2": second, "score": float(value)}
            for first, second, value in read_rows("stsb/test.tsv")
        ],
    }
    for task, rows in sets.items():
        random.Random(0).shuffle(rows)
        test = write_rows(folder / "test.jsonl", rows[: len(rows) // 3])
        data = write_rows(folder / "rows.jsonl", rows[len(rows) // 3 :])
        found, theirs = [], []
        for seed in range(SEEDS[task]):
            ours = tune(data, folder / "m.tflite", "--task", task, "--epochs", TASK_EPOCHS, "--seed", seed)[0]
            found.append(score(folder / "m.tflite", test))
            recipe = task, TASK_EPOCHS, ours["tuning"]["batch_size"]
            theirs.append(100 * run(*PEER, THREADS, *recipe, data, test, seed)[0]["value"])
        print_draws(f"{task}, textlite", found)
        print_draws(f"{task}, PyTorch", theirs)


def few_rows(name: str, path: Path) -> Iterator[Path]:
    by_label = defaultdict(list)
    for row in read_rows(f"{name}/train.csv"):
        by_label[row[1]].append(row)
    for draw in range(5):
        generator = random.Random(draw)
        rows = [row for own in by_label.values() for row in generator.sample(own, len(own))[:8]]
        yield write_rows(path, labelled(rows))


def print_draws(title: str, found: list[float]) -> None:
    print(f"{title}: {statistics.mean(found):.1f}% from {[round(each, 1) for each in found]}", flush=True)


def few(folder: Path, names: tuple[str, ...] = ("banking77", "ag_news")) -> None:
    for name in names:
        found = []
        for data in few_rows(name, folder / "rows.jsonl"):
            tune(data, folder / "m.tflite")
            found.append(score(folder / "m.tflite", DATA / name / "test.csv"))
        print_draws(f"{name}, 8 rows a label", found)


def setfit(folder: Path) -> None:
    few(folder, ("ag_news",))
    test = write_rows(folder / "test.jsonl", labelled(read_rows("ag_news/test.csv")))
    draws = few_rows("ag_news", folder / "rows.jsonl")
    print_draws("setfit", [100 * run(*SETFIT, THREADS, data, test)[0] for data in draws])


def full(folder: Path) -> None:
    sst2 = "sst2/train.tsv", "sst2/dev.tsv"
    for (data, test), size in [
        (("banking77/train.csv", "banking77/test.csv"), ""),
        (sst2, ""),
        (sst2, "10MB"),
        (sst2, "5MB"),
    ]:
        start = time.perf_counter()
        ours = tune(DATA / data, folder / "m.tflite", *["--max-size", size] * bool(size))[0]
        seconds = time.perf_counter() - start
        found = score(folder / "m.tflite", DATA / test)
        print(f"{data}: {found:.1f}% in {ours['bytes'] / 1e6:.1f} MB, after {seconds:.0f} s", flush=True)


if __name__ == "__main__":
    parts: list[Callable[[Path], None]] = [speed, tasks, few, setfit, full]
    for part in sys.argv[1:] or ["speed"]:
        with tempfile.TemporaryDirectory() as scratch:
            {each.__name__: each for each in parts}[part](Path(scratch))
