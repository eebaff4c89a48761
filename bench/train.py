"""Times training and prediction beside Debian's fastText, and `langid` beside MediaPipe's own detector.

usage: train.py [fasttext] [langid]

Run it with no network, since MediaPipe may report usage. It takes under two minutes.
"""

import csv
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from timing import OURS, Contender, Race, milliseconds, textlite
from workloads import DATA, TEXTLITE

SETS = {
    "Banking77": ("banking77/train.csv", "banking77/test.csv"),
    "AG News": ("ag_news/train.csv", "ag_news/test.csv"),
    "SST-2": ("sst2/train.tsv", "sst2/dev.tsv"),
}
DETECTOR = DATA.parent / "models" / "tflite" / "text" / "language_detector.tflite"
PREDICTED_BYTES = 2_000_000
ROUNDS = 2


def read_rows(path: Path) -> list[list[str]]:
    with open(path, newline="", encoding="utf-8") as file:
        rows = (
            csv.reader(file)
            if path.suffix == ".csv"
            else csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        )
        return [[" ".join(text.split()), label] for text, label in rows][1:]


def write_lines(path: Path, lines: list[str]) -> Path:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def for_fasttext(text: str) -> str:
    """Lower-cased, with punctuation split off, which fastText leaves to its caller. This is not timed."""
    return " ".join(re.findall(r"\w+|[^\w\s]", text.lower()))


def timed(*command: object) -> float:
    return milliseconds(
        lambda: subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL, check=True)
    )


def without_loading(texts: Path, *command: object) -> Contender:
    """The command's time on the texts, as its last argument, less its time on none."""
    return lambda: timed(*command, texts) - timed(*command, os.devnull)


def comparable_flags(ngrams: dict[str, Any]) -> list[object]:
    """The same n-gram lengths, row width and epochs, and fewer buckets than usual, to save fastText time."""
    lengths = ["-minn", ngrams["shortest"], "-maxn", ngrams["longest"]]
    return [
        *lengths,
        "-dim",
        ngrams["dimensions"],
        "-epoch",
        ngrams["epochs"],
        "-bucket",
        200_000,
        "-lr",
        1,
        "-verbose",
        0,
    ]


def beside_fasttext(name: str, train: Path, test: Path, folder: Path) -> None:
    ours, theirs = folder / "model.tflite", folder / "fasttext"
    their_train, their_test = (
        write_lines(
            folder / f"{path.stem}.txt",
            [f"__label__{label} {for_fasttext(text)}" for text, label in read_rows(path)],
        )
        for path in (train, test)
    )
    for threads in (1, 2):
        summary = textlite("train", train, ours, "--threads", threads)[0]
        flags = [*comparable_flags(summary["ngrams"]), "-thread", threads]
        seconds = timed("fasttext", "supervised", "-input", their_train, "-output", theirs, *flags) / 1000
        print(
            f"{name}, {threads} thread(s): one fit {summary['fit_seconds']:.2f} s, fastText {seconds:.2f} s, "
            f"{seconds / summary['fit_seconds']:.1f}x; the whole command {summary['seconds']:.1f} s"
        )
    report = subprocess.check_output(["fasttext", "test", f"{theirs}.bin", their_test], text=True).split()
    accuracy = textlite("eval", ours, test)[0]["value"]
    print(f"{name}: accuracy {accuracy:.3f}, fastText {report[report.index('P@1') + 1]}")

    texts = [text for text, _ in read_rows(test)]
    texts *= PREDICTED_BYTES // sum(map(len, texts)) + 1
    our_texts = write_lines(folder / "ours.txt", texts)
    their_texts = write_lines(folder / "theirs.txt", list(map(for_fasttext, texts)))
    contenders = {
        OURS: without_loading(
            our_texts, TEXTLITE, "run", ours, "--json", "--top-k", 1, "--threads", 1, "--input"
        ),
        "fastText": without_loading(their_texts, "fasttext", "predict-prob", f"{theirs}.bin"),
    }
    print_race(f"{name}, prediction", contenders, len(texts))


def beside_mediapipe(folder: Path) -> None:
    from mediapipe.tasks.python import BaseOptions, text

    texts = [sentence for sentence, _ in read_rows(DATA / "langid" / "test.tsv")]
    options = text.LanguageDetectorOptions(BaseOptions(model_asset_path=str(DETECTOR)))
    with text.LanguageDetector.create_from_options(options) as detector:
        contenders: dict[str, Contender] = {
            OURS: without_loading(
                write_lines(folder / "texts.txt", texts),
                TEXTLITE,
                "langid",
                "--json",
                "--threads",
                1,
                "--input",
            ),
            "MediaPipe from Python": lambda: milliseconds(lambda: [detector.detect(each) for each in texts]),
        }
        print_race("langid", contenders, len(texts))


def print_race(title: str, contenders: dict[str, Contender], texts: int) -> None:
    race = Race.run(contenders, ROUNDS)
    times = ", ".join(f"{name} {1000 * race.median(name) / texts:.1f} µs" for name in contenders)
    print(f"{title}, a text on 1 thread: {times}, {race.verdict(race.fastest_peer())}", flush=True)


def main() -> None:
    parts = sys.argv[1:] or ["fasttext", "langid"]
    with tempfile.TemporaryDirectory() as folder:
        if "fasttext" in parts:
            for name, (train, test) in SETS.items():
                beside_fasttext(name, DATA / train, DATA / test, Path(folder))
        if "langid" in parts:
            beside_mediapipe(Path(folder))


if __name__ == "__main__":
    main()
