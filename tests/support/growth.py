"""Jobs whose input can be made to any size, and what one costs in CPU time and memory.

The encoders are tiny, so that reading, tokenizing and decoding take much of the time, and a slow path shows.
"""

import csv
import functools
import itertools
import json
import random
import resource
import subprocess
from collections.abc import Callable
from typing import NamedTuple

from support.checkpoints import WORDS, write_checkpoint
from support.cli import BINARY, ROOT, textlite
from support.data import shared
from support.exports import export

LETTERS = "abcdefghijklmnopqrstuvwxyz"
ENTITIES = "Call (800) 123-4567 tomorrow at 3pm, or write to ada@example.com about the 20% offer. "
# A column that nothing reads. It makes a file too large to be held unnoticed.
NOTE = "x" * 1000
TOKENIZERS = {
    "WordPiece": "mobilebert",
    "byte-level BPE": "modernbert",
    "Unigram": "albert",
    "Moses and BPE": "flaubert",
}


def words(count, seed=0):
    """Those that the tiny models know."""
    return " ".join(random.Random(seed).choices(WORDS.split(), k=count))


def letters(count):
    return "".join(random.Random(0).choices(LETTERS, k=count))


def marked(count):
    """Each second combining mark sorts before all of the others."""
    return "a" + "\u0301\u0323" * (count // 2)


def sentences(count):
    pool = [words(12, seed) for seed in range(100)]
    return itertools.islice(itertools.cycle(pool), count)


def topical_rows(count, labels=4, length=12):
    """Made-up words, of which a few are common and most are rare. Each label favours some."""
    dice = random.Random(0)
    lexicon = ["".join(dice.choices(LETTERS, k=dice.randint(2, 9))) for _ in range(20_000)]
    chances = list(itertools.accumulate(1 / rank for rank in range(1, len(lexicon) + 1)))
    for label in itertools.islice(itertools.cycle(range(labels)), count):
        text = [
            *dice.choices(lexicon, cum_weights=chances, k=length),
            dice.choice(lexicon[label::labels][:9]),
        ]
        yield " ".join(text), f"topic{label}"


class Workshop:
    """Writes the jobs' inputs into a folder."""

    def __init__(self, folder):
        self.folder = folder
        self.output = folder / "output.tflite"
        self.model = functools.cache(self._export)
        self.trained = functools.cache(self._train)

    def _export(self, task="text-classification"):
        return export(write_checkpoint(self.folder / task, task=task), self.folder / f"{task}.tflite")

    def lines(self, lines, name="input.txt"):
        with open(self.folder / name, "w", encoding="utf-8") as file:
            file.writelines(line + "\n" for line in lines)
        return self.folder / name

    def json_lines(self, rows):
        return self.lines(map(json.dumps, rows), "input.jsonl")

    def table(self, rows, header=("text", "label")):
        with open(self.folder / "input.csv", "w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(itertools.chain([header], rows))
        return self.folder / "input.csv"

    def labelled(self, count):
        return self.table((text, len(text) % 2) for text in sentences(count))

    def run(self, task, data, *flags):
        return ["run", self.model(task), "--input", data, *flags]

    def classify(self, data, *flags):
        return self.run("text-classification", data, *flags)

    def quantize(self, *flags):
        return ["quantize", self.model(), self.output, *flags]

    def train(self, rows, *flags):
        return ["train", self.table(rows), self.output, *flags]

    def _train(self):
        model = self.folder / "trained.tflite"
        textlite("train", self.table(topical_rows(4)), model, "--threads", 1)
        return model


class Job(NamedTuple):
    name: str
    usual_size: int
    unit: str
    arguments: Callable  # from a Workshop and a size

    @property
    def needs_shared(self):
        return self.name.startswith(("annotate", "tokenize, ", "langid, Android"))


def android_model(name):
    return shared(f"models/android/android15/{name}.model")


def tokenizer_jobs(kind, checkpoint):
    def tokenize(shop, text):
        folder = shared(f"data/tokenizers/{checkpoint}")
        return ["tokenize", folder, "--input", shop.lines([text]), "--sequence-length", 1 << 24, "--json"]

    yield Job(f"tokenize, {kind}: one text", 50_000, "words", lambda shop, n: tokenize(shop, words(n)))
    yield Job(f"tokenize, {kind}: one word", 100_000, "letters", lambda shop, n: tokenize(shop, letters(n)))


def questions(count, length=12):
    return ({"question": words(4), "context": words(length), "answer": "film"} for _ in range(count))


def choices(count, each=3):
    return ({"text": words(6), "choices": list(sentences(each))} for _ in range(count))


def tagged_words(count):
    return (f"{word} 0" for word in words(count).split())


def with_giant_text(count):
    """One more row, with all of their words in another order."""
    rows = list(topical_rows(count))
    return [*rows, (" ".join(reversed(" ".join(text for text, _ in rows).split())), rows[0][1])]


JOBS = [
    Job("run: plain text", 3000, "rows", lambda s, n: s.classify(s.lines(sentences(n)))),
    Job(
        "run: CSV",
        3000,
        "rows",
        lambda s, n: s.classify(s.table(((text, NOTE) for text in sentences(n)), ["text", "note"])),
    ),
    Job(
        "run: JSON Lines",
        3000,
        "rows",
        lambda s, n: s.classify(s.json_lines({"text": text, "note": NOTE} for text in sentences(n))),
    ),
    Job(
        "run: embeddings",
        2000,
        "rows",
        lambda s, n: s.run("feature-extraction", s.lines(sentences(n)), "--json"),
    ),
    Job(
        "run: tagging",
        2000,
        "rows",
        lambda s, n: s.run("token-classification", s.lines(sentences(n)), "--json"),
    ),
    Job("run: answering", 2000, "rows", lambda s, n: s.run("question-answering", s.json_lines(questions(n)))),
    Job(
        "run: fill-mask",
        2000,
        "rows",
        lambda s, n: s.run("fill-mask", s.lines(f"{text} [MASK]" for text in sentences(n)), "--json"),
    ),
    Job("run: multiple choice", 500, "rows", lambda s, n: s.run("multiple-choice", s.json_lines(choices(n)))),
    Job(
        "run: n-gram model",
        20_000,
        "rows",
        lambda s, n: ["run", s.trained(), "--input", s.lines(sentences(n)), "--json"],
    ),
    Job("eval", 3000, "rows", lambda s, n: ["eval", s.model(), s.labelled(n)]),
    Job("tokenize", 5000, "rows", lambda s, n: ["tokenize", s.model(), "--input", s.lines(sentences(n))]),
    Job("langid", 10_000, "rows", lambda s, n: ["langid", "--input", s.lines(sentences(n)), "--json"]),
    Job(
        "langid, Android's model",
        3000,
        "rows",
        lambda s, n: ["langid", "--model", android_model("lang_id"), "--input", s.lines(sentences(n))],
    ),
    Job(
        "annotate",
        100,
        "rows",
        lambda s, n: ["annotate", android_model("textclassifier.en"), "--input", s.lines([ENTITIES] * n)],
    ),
    Job(
        "quantize: calibration",
        10_000,
        "rows",
        lambda s, n: s.quantize("--quantize", "int8", "--calibration-dataset", s.labelled(n)),
    ),
    Job(
        "quantize: auto",
        20_000,
        "rows",
        lambda s, n: s.quantize("--quantize", "auto", "--data", s.labelled(n), "--max-drop", 50),
    ),
    Job(
        "quantize: calibration samples",
        200,
        "samples",
        lambda s, n: s.quantize(
            "--quantize", "int8", "--calibration-dataset", s.labelled(n), "--num-calibration-samples", n
        ),
    ),
    Job("quantize: trimming", 20_000, "rows", lambda s, n: s.quantize("--trim-vocabulary", s.labelled(n))),
    Job("compare", 2000, "rows", lambda s, n: ["compare", s.model(), s.model(), "--data", s.labelled(n)]),
    Job("train", 4000, "rows", lambda s, n: s.train(topical_rows(n))),
    Job("train --none-label", 4000, "rows", lambda s, n: s.train(topical_rows(n), "--none-label", "none")),
    Job(
        "train: languages",
        1000,
        "rows",
        lambda s, n: s.train(topical_rows(n), "--task", "language-identification"),
    ),
    Job(
        "train --encoder --frozen",
        500,
        "rows",
        lambda s, n: s.train(
            topical_rows(n), "--frozen", "--encoder", s.model("feature-extraction").with_suffix("")
        ),
    ),
    Job("train: 1,000 rows", 20, "labels", lambda s, n: s.train(topical_rows(1000, labels=n))),
    Job("train: 100 rows", 40, "words a row", lambda s, n: s.train(topical_rows(100, length=n))),
    Job(
        "train: a giant text too",
        5000,
        "rows",
        lambda s, n: s.train(with_giant_text(n)),
    ),
    Job("run: classify one text", 200_000, "words", lambda s, n: s.classify(s.lines([words(n)]))),
    Job(
        "run: one CSV cell",
        20_000,
        "lines",
        lambda s, n: s.classify(s.table([('"\n'.join(sentences(n)), 0)])),
    ),
    Job(
        "run: one CSV row",
        9000,
        "columns",
        lambda s, n: s.classify(s.table([["film"] * (n + 1)], ["text", *map("c{}".format, range(n))])),
    ),
    Job(
        "run: tag one text",
        20_000,
        "words",
        lambda s, n: s.run("token-classification", s.lines([words(n)]), "--json"),
    ),
    Job(
        "run: tag one word",
        200_000,
        "letters",
        lambda s, n: s.run("token-classification", s.lines([letters(n)]), "--json"),
    ),
    Job(
        "run: answer from one text",
        10_000,
        "words",
        lambda s, n: s.run("question-answering", s.json_lines(questions(1, n)), "--json"),
    ),
    Job(
        "run: one question",
        1000,
        "choices",
        lambda s, n: s.run("multiple-choice", s.json_lines(choices(1, n)), "--json"),
    ),
    Job(
        "run: n-gram model, one text",
        200_000,
        "words",
        lambda s, n: ["run", s.trained(), "--input", s.lines([words(n)])],
    ),
    Job(
        "run: regex tokenizer, one text",
        200_000,
        "words",
        lambda s, n: [
            "run",
            ROOT / "tests/compatibility/files/words_8_bits.tflite",
            "--input",
            s.lines([words(n)]),
        ],
    ),
    Job(
        "eval: tag one text",
        20_000,
        "words",
        lambda s, n: ["eval", s.model("token-classification"), s.lines(tagged_words(n), "input.conll")],
    ),
    Job("langid: one letter", 100_000, "marks", lambda s, n: ["langid", "--input", s.lines([marked(n)])]),
    Job("run: classify one letter", 100_000, "marks", lambda s, n: s.classify(s.lines([marked(n)]))),
    Job(
        "run: n-gram model, one letter",
        100_000,
        "marks",
        lambda s, n: ["run", s.trained(), "--input", s.lines([marked(n)])],
    ),
    Job(
        "run: tag one list",
        3000,
        "lines",
        lambda s, n: s.run("token-classification", s.json_lines([{"text": "A\n" * n}]), "--json"),
    ),
    Job("langid: one text", 200_000, "words", lambda s, n: ["langid", "--input", s.lines([words(n)])]),
    Job(
        "langid, Android's model: one text",
        50_000,
        "words",
        lambda s, n: ["langid", "--model", android_model("lang_id"), "--input", s.lines([words(n)])],
    ),
    Job(
        "annotate: one text",
        100,
        "sentences",
        lambda s, n: ["annotate", android_model("textclassifier.en"), "--input", s.lines([ENTITIES * n])],
    ),
    *(job for kind, checkpoint in TOKENIZERS.items() for job in tokenizer_jobs(kind, checkpoint)),
]


class Cost(NamedTuple):
    cpu_seconds: float
    peak_megabytes: float


def measure(arguments, most_cpu_seconds=120):
    """On one thread. GNU time starts the command, since a child of ours would count our memory as its own."""
    process = subprocess.run(
        ["time", "--format", "%U %S %M", BINARY, *map(str, arguments), "--threads", "1"],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (most_cpu_seconds, most_cpu_seconds)),
    )
    assert process.returncode == 0, process.stderr[-1000:]
    user, system, kilobytes = map(float, process.stderr.split()[-3:])
    return Cost(user + system, kilobytes * 1024 / 1e6)
