"""Holds `train`'s accuracy, its answer "none" and its growth against scikit-learn and a look-up of words.

usage: classifiers.py [few] [long] [labels] [none] [encoder] [growth]

Without arguments it runs the first four, in about three minutes. Times are processor seconds on one thread.
"""

import csv
import math
import os
import random
import re
import resource
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from timing import textlite
from train import SETS, read_rows
from workloads import DATA, MINILM

Rows = list[list[str]]

SCRATCH = tempfile.TemporaryDirectory()
FOLDER = Path(SCRATCH.name)
MODEL = FOLDER / "model.tflite"
SAMPLES = 3
# scikit-learn's defaults, and the two settings that do better on these sets: the vectorizer's, and C.
PEERS: dict[str, tuple[dict[str, Any], float]] = {
    "defaults": ({}, 1),
    "words": ({"sublinear_tf": True}, 20),
    "characters": ({"sublinear_tf": True, "analyzer": "char_wb", "ngram_range": (2, 5)}, 20),
}


def split(name: str, part: int) -> Rows:
    return read_rows(DATA / SETS[name][part])


def texts_of(rows: Rows) -> list[str]:
    return [text for text, _ in rows]


def write_rows(rows: Rows) -> Path:
    with open(FOLDER / "rows.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["text", "label"], *rows])
    return FOLDER / "rows.csv"


def train(rows: Rows, *flags: object) -> float:
    """Returns the time that it took."""
    data = write_rows(rows)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    textlite("train", data, MODEL, "--threads", 1, *flags)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def answers(rows: Rows, *flags: object, model: Path = MODEL) -> list[Any]:
    return textlite("run", model, "--input", write_rows(rows), "--threads", 1, *flags)


def accuracy(found: list[str], rows: Rows) -> float:
    return 100 * sum(best == label for best, (_, label) in zip(found, rows, strict=True)) / len(rows)


def our_accuracy(rows: Rows) -> float:
    return accuracy([line["labels"][0]["label"] for line in answers(rows, "--top-k", 1)], rows)


def regression(vectors: Any, rows: Rows, strength: float) -> Any:
    return LogisticRegression(C=strength, solver="newton-cg", tol=1e-3).fit(vectors, [row[1] for row in rows])


def tfidf(peer: str, training: Rows, test: Rows) -> tuple[Any, Any]:
    vectorizer = TfidfVectorizer(dtype=np.float32, **PEERS[peer][0])
    return vectorizer.fit_transform(texts_of(training)), vectorizer.transform(texts_of(test))


def peer_accuracy(peer: str, training: Rows, test: Rows) -> float:
    known, asked = tfidf(peer, training, test)
    return accuracy(regression(known, training, PEERS[peer][1]).predict(asked), test)


def compare(title: str, samples: list[Rows], test: Rows, peers: list[str]) -> None:
    results = [(train(rows), our_accuracy(test)) for rows in samples]
    theirs = (
        f"{peer} {np.mean([peer_accuracy(peer, rows, test) for rows in samples]):.1f}%" for peer in peers
    )
    print(
        f"{title}: {np.mean([value for _, value in results]):.1f}% in at most {max(results)[0]:.1f} s; "
        f"scikit-learn: {', '.join(theirs)}",
        flush=True,
    )


def few_rows() -> None:
    for name in SETS:
        samples = [random.Random(seed).sample(split(name, 0), 300) for seed in range(SAMPLES)]
        compare(f"{name}, 300 rows", samples, split(name, 1), list(PEERS))


def documents(rows: Rows, count: int, items: int) -> Rows:
    """Each joins so many texts, of which two in five are sure to have its label and the rest are any."""
    generator = random.Random(0)
    by_label = defaultdict(list)
    for row in rows:
        by_label[row[1]].append(row)
    joined = []
    for label in sorted(by_label) * (count // len(by_label)):
        parts = generator.sample(by_label[label], items * 2 // 5) + generator.sample(rows, items * 3 // 5)
        joined.append([" ".join(texts_of(generator.sample(parts, len(parts)))), label])
    return joined


def long_documents() -> None:
    for items in 10, 100:
        training, test = (
            documents(split("AG News", 0), 300, items),
            documents(split("AG News", 1), 400, items),
        )
        compare(f"AG News, 300 documents of {items} items", [training], test, ["defaults", "words"])


def look_up(training: Rows, test: Rows) -> list[str]:
    """Each word votes for the labels that have it, the more the fewer they are."""
    labels_with = defaultdict(set)
    for text, label in training:
        for word in re.findall(r"\w+", text.lower()):
            labels_with[word].add(label)
    count = len({label for _, label in training})
    found = []
    for text, _ in test:
        votes: dict[str, float] = defaultdict(float)
        for word in sorted(set(re.findall(r"\w+", text.lower()))):
            for label in labels_with[word]:
                votes[label] += math.log(count / len(labels_with[word]))
        found.append(max(sorted(votes), key=votes.__getitem__, default=""))
    return found


def many_labels() -> None:
    generator = random.Random(0)
    items = [text.split() for text in texts_of(split("AG News", 0))]
    stray = [word for item in items[10_000:13_000] for word in item]
    made_up = ["".join(generator.choices("abcdefghijklmnopqrstuvwxyz", k=6)) for _ in range(5000)]
    kinds = {
        "7 words of a news item and 3 of others": (items[:10_000], 7, stray, 3),
        "2 of 5 made-up words and 4 others": (
            [generator.sample(made_up, 5) for _ in range(10_000)],
            2,
            made_up,
            4,
        ),
    }
    for kind, (topics, own, others, noise) in kinds.items():
        rows = []
        for label, words in list(enumerate(topics)) * 4:
            chosen = generator.sample(words, min(own, len(words))) + generator.sample(others, noise)
            rows.append([" ".join(generator.sample(chosen, len(chosen))), f"label {label}"])
        training, test = rows[:30_000], generator.sample(rows[30_000:], 2000)
        seconds = train(training)
        print(
            f"10,000 labels, each with 3 rows of {kind}: {our_accuracy(test):.1f}% in {seconds:.1f} s, "
            f"{MODEL.stat().st_size / 1e6:.1f} MB; a look-up {accuracy(look_up(training, test), test):.1f}%",
            flush=True,
        )


def found_unknown(familiarity: Any, kinds: Any) -> list[float]:
    """Of the other intents and of the film reviews, where 5% of the known texts are rejected."""
    threshold = np.quantile(familiarity[kinds == 0], 0.05)
    return [100 * np.mean(familiarity[kinds == kind] < threshold) for kind in (1, 2)]


def peer_familiarity(known: Any, asked: Any, training: Rows, strength: float) -> Any:
    nearest = (asked @ known.T).max(axis=1)
    nearest = nearest if isinstance(nearest, np.ndarray) else nearest.toarray().ravel()
    return regression(known, training, strength).predict_proba(asked).max(axis=1) * nearest


def none_answer(
    vectors: Callable[[str, Rows, Rows], tuple[Any, Any]], peers: list[str], *flags: object
) -> None:
    rows, test = split("Banking77", 0), split("Banking77", 1) + split("SST-2", 1)
    intents = sorted({label for _, label in rows})
    for most_rows, samples in (8, SAMPLES), (len(rows), 1):
        results = defaultdict(list)
        for seed in range(samples):
            generator = random.Random(seed)
            chosen = generator.sample(intents, 50)
            taken: Counter[str] = Counter()
            training = []
            for row in generator.sample(rows, len(rows)):
                taken[row[1]] += 1
                training += [row] * (row[1] in chosen and taken[row[1]] <= most_rows)
            kinds = np.array([0 if label in chosen else 1 if label in intents else 2 for _, label in test])
            train(training, "--none-label", "none", *flags)
            lines = [
                {each["label"]: each["score"] for each in line["labels"]}
                for line in answers(test, "--top-k", 0)
            ]
            results["textlite"].append(found_unknown(-np.array([line["none"] for line in lines]), kinds))
            is_none = np.array([next(iter(line)) == "none" for line in lines])
            results["as it answers, with the known texts"].append(
                [100 * is_none[kinds == k].mean() for k in (1, 2, 0)]
            )
            for peer in peers:
                familiarity = peer_familiarity(*vectors(peer, training, test), training, PEERS[peer][1])
                results[f"{peer}, C={PEERS[peer][1]}"].append(found_unknown(familiarity, kinds))
        print(
            f"None, {'8 rows a label' if most_rows == 8 else 'all rows'}: % of other intents, and of reviews"
        )
        for name, values in results.items():
            print(f"  {name}: {', '.join(f'{value:.1f}' for value in np.mean(values, axis=0))}", flush=True)


def none_on_encoder() -> None:
    encoder = FOLDER / "encoder.tflite"
    textlite("export", "-m", MINILM.checkpoint, "--quantize", "int8-dynamic", encoder)
    embeddings: dict[str, Any] = {}

    def embed(rows: Rows) -> Any:
        if new := [row for row in rows if row[0] not in embeddings]:
            lines = answers(new, model=encoder)
            embeddings.update(zip(texts_of(new), (line["embedding"] for line in lines), strict=True))
        return np.array([embeddings[text] for text in texts_of(rows)], dtype=np.float32)

    print("On all-MiniLM-L6-v2, whose vectors the peers use too")
    none_answer(
        lambda _, training, test: (embed(training), embed(test)),
        ["defaults", "words"],
        "--encoder",
        encoder,
        "--frozen",
    )


def growth() -> None:
    """Each row is a stretch of ten words from a news item, and then two from any other."""
    generator = random.Random(0)
    items = [(text.split(), label) for text, label in split("AG News", 0)]
    rows = []
    for words, label in generator.choices(items, k=1_000_000):
        start = generator.randrange(max(len(words) - 10, 1))
        rows.append(
            [" ".join(words[start : start + 10] + generator.choices(generator.choice(items)[0], k=2)), label]
        )
    for counts in (1000, 10_000, 100_000, 1_000_000), (300, 3000, 30_000, 300_000):
        print(", ".join(f"{count:,} rows {train(rows[:count]):.1f} s" for count in counts), flush=True)


PARTS: dict[str, Callable[[], None]] = {
    "few": few_rows,
    "long": long_documents,
    "labels": many_labels,
    "none": lambda: none_answer(tfidf, list(PEERS)),
    "encoder": none_on_encoder,
    "growth": growth,
}

if __name__ == "__main__":
    with SCRATCH:
        for part in sys.argv[1:] or list(PARTS)[:4]:
            PARTS[part]()
