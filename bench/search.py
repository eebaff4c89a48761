"""Search beside bm25s, sqlite-vec, FAISS and SQLite's FTS5, on one thread and in processor time.

    .venv-bench/bin/python bench/search.py [scan] [scan-million] [cost] [quality] [rerank]

`scan` is the default. `quality` takes minutes to embed SciFact twice, and keeps that in build-bench.
"""

import csv
import json
import os
import resource
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

import apsw
import bm25s
import faiss
import numpy as np
import sqlite_vec
import Stemmer
from timing import INT8, exported, textlite
from workloads import DATA, FOLDER, TEXTLITE, Workload

EMBEDDER = Workload("search-minilm", "sentence-transformers/all-MiniLM-L6-v2", "feature-extraction")
RERANKER = Workload("search-reranker", "cross-encoder/ms-marco-MiniLM-L6-v2", "text-classification")
ONE_THREAD = ["--threads", "1"]
# The news items that the scan's vectors are made from, and the others that are its queries.
SEEDS, QUERIES = 4000, 500
Rows = list[dict[str, Any]]


def write_rows(path: Path, rows: Iterable[dict[str, Any]]) -> Path:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def read_rows(path: Path) -> Rows:
    return [json.loads(line) for line in path.read_text().split("\n") if line]


def embedded(name: str, texts: list[str]) -> Any:
    path = FOLDER / f"search-{name}.npy"
    if not path.exists():
        rows = write_rows(path.with_suffix(".jsonl"), ({"text": text} for text in texts))
        textlite("run", exported(EMBEDDER, INT8), "--input", rows, "--output", path, *ONE_THREAD)
    return np.load(path)


def passages_of(index: Path, documents: Rows) -> tuple[list[str], Any]:
    """What the model read for each passage, and the number of each document's first."""
    file = index.read_bytes()
    extents = struct.unpack("<28Q", file[-264:-40])
    firsts, ends = (np.frombuffer(file, "<u4", extents[2 * at + 1] // 4, extents[2 * at]) for at in (3, 6))
    texts = []
    for number, document in enumerate(documents):
        own = ends[firsts[number] : firsts[number + 1]].tolist()
        for start, end in zip([0, *own], own, strict=False):
            texts.append(
                f"{document.get('title', '')}\n{document['text'].encode()[start:end].decode()}".strip()
            )
    return texts, firsts[:-1].astype(int)


def collections() -> Iterator[tuple[str, Rows, Rows]]:
    yield "scifact", read_rows(DATA / "scifact/corpus.jsonl"), read_rows(DATA / "scifact/queries.jsonl")
    articles = json.loads((DATA / "squad/xquad.en.json").read_text())["data"]
    paragraphs = list(enumerate(paragraph for article in articles for paragraph in article["paragraphs"]))
    yield (
        "xquad",
        [{"id": str(number), "text": each["context"]} for number, each in paragraphs],
        [
            {"text": one["question"], "relevant": [str(number)]}
            for number, each in paragraphs
            for one in each["qas"]
        ],
    )


def indexed(name: str, documents: Rows) -> Path:
    path = FOLDER / f"search-{name}.index"
    rows = write_rows(FOLDER / f"search-{name}-documents.jsonl", documents)
    textlite("index", exported(EMBEDDER, INT8), rows, path, "--update", *ONE_THREAD)
    return path


def our_ndcg(index: Path, queries: Rows, *flags: object) -> float:
    rows = "".join(json.dumps(query) + "\n" for query in queries)
    (line,) = textlite(
        "eval", exported(EMBEDDER, INT8), "-", "--index", index, *flags, *ONE_THREAD, stdin=rows
    )
    return float(100 * line["value"])


def ndcg(scores: Any, documents: Rows, queries: Rows) -> float:
    discounts, values = 1 / np.log2(np.arange(2, 12)), []
    for row, query in zip(scores, queries, strict=True):
        relevant = set(query["relevant"])
        gains = [documents[number]["id"] in relevant for number in np.argsort(-row, kind="stable")[:10]]
        values.append(discounts @ gains / discounts[: len(relevant)].sum())
    return 100 * float(np.mean(values))


def bm25s_scores(documents: Rows, queries: Rows) -> list[Any]:
    def tokenize(texts: list[str]) -> Any:
        stemmer = Stemmer.Stemmer("english")
        return bm25s.tokenize(texts, stopwords="en", stemmer=stemmer, return_ids=False, show_progress=False)

    ranker = bm25s.BM25()
    ranker.index(
        tokenize([f"{each.get('title', '')} {each['text']}" for each in documents]), show_progress=False
    )
    return [ranker.get_scores(words or [""]) for words in tokenize([query["text"] for query in queries])]


def quality() -> None:
    for name, documents, queries in collections():
        index = indexed(name, documents)
        passages, firsts = passages_of(index, documents)
        cosines = embedded(f"{name}-queries", [each["text"] for each in queries]) @ embedded(name, passages).T
        scores = {
            mode: our_ndcg(index, queries, "--mode", mode) for mode in ["hybrid", "keywords", "vectors"]
        }
        scores["bm25s"] = ndcg(bm25s_scores(documents, queries), documents, queries)
        scores["float32 vectors"] = ndcg(np.maximum.reduceat(cosines, firsts, axis=1), documents, queries)
        print(f"{name}, nDCG@10:", ", ".join(f"{key} {value:.2f}" for key, value in scores.items()))
        text = sum(len((each.get("title", "") + each["text"]).encode()) for each in documents)
        size = index.stat().st_size
        share = (size - 384 * len(passages)) / text
        print(
            f"  {len(passages)} passages in {size} bytes: a byte a value, and {share:.2f} times the text",
            flush=True,
        )


def rerank() -> None:
    """On every eighth question of XQuAD, since each runs the cross-encoder 30 times."""
    *_, (name, documents, queries) = collections()
    index, some = indexed(name, documents), queries[::8]
    after = our_ndcg(index, some, "--rerank", exported(RERANKER, INT8))
    print(f"{name}, nDCG@10 on {len(some)} queries: hybrid {our_ndcg(index, some):.2f}, reranked {after:.2f}")


def child_seconds(*arguments: object) -> float:
    def used() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start = used()
    textlite(*arguments, *ONE_THREAD)
    return used() - start


def cost(scratch: Path) -> None:
    documents, model = read_rows(DATA / "scifact/corpus.jsonl")[:150], exported(EMBEDDER, INT8)
    rows, index = write_rows(scratch / "documents.jsonl", documents), scratch / "a.index"
    textlite("index", model, rows, index)
    inputs = {
        "its passages": passages_of(index, documents)[0],
        "its documents, cut at 256 tokens": [f"{each['title']} {each['text']}" for each in documents],
    }
    times: dict[str, list[float]] = {name: [] for name in ["index", *inputs]}
    for _ in range(3):
        times["index"].append(child_seconds("index", model, rows, index))
        for name, texts in inputs.items():
            path = write_rows(scratch / "texts.jsonl", ({"text": text} for text in texts))
            times[name].append(child_seconds("run", model, "--input", path, "--output", scratch / "v.npy"))
    best = min(times["index"])
    # An update with no change does everything else: it reads, cuts, stems and writes.
    rest = min(child_seconds("index", model, rows, index, "--update") for _ in range(3))
    print(f"indexing {len(documents)} abstracts takes {best:.2f} s, and {rest:.2f} s without embedding")
    for name in inputs:
        print(f"  {best / min(times[name]):.3f} times as long as embedding {name}")


def perturbed(real: Any, count: int) -> Iterator[Any]:
    """Each is half a real vector, by variance, and half Gaussian noise with the real ones' covariance."""
    chance, mean = np.random.default_rng(0), real.mean(0)
    _, spreads, axes = np.linalg.svd(real - mean, full_matrices=False)
    shape = (spreads[:, None] * axes / np.sqrt(len(real))).astype(np.float32)
    for _ in range(count // 10_000):
        noise = chance.standard_normal((10_000, len(shape)), np.float32) @ shape
        block = mean + (real[chance.integers(len(real), size=10_000)] - mean + noise) * np.float32(0.5**0.5)
        yield block / np.linalg.norm(block, axis=1, keepdims=True)


def median_ms(search: Callable[[Any], object], queries: Iterable[Any]) -> float:
    times = []
    for query in queries:
        start = time.process_time()
        search(query)
        times.append(1000 * (time.process_time() - start))
    return statistics.median(times)


def scan(count: int, scratch: Path) -> None:
    with (DATA / "ag_news/test.csv").open() as table:
        news = [" ".join(row["text"].split()[:24]) for row in csv.DictReader(table)][: SEEDS + QUERIES]
    real = embedded("news", news)
    asked, words = real[SEEDS:], [" ".join(text.split()[:6]) for text in news[SEEDS:]]
    texts = [f"{news[number % SEEDS]} item{number}" for number in range(count)]
    (scratch / "texts").write_text("\n".join(texts))

    flat, database = faiss.IndexFlatIP(real.shape[1]), apsw.Connection(":memory:")
    database.enable_load_extension(True)
    database.load_extension(sqlite_vec.loadable_path())
    database.execute("begin")
    kinds = {"float": "?", "int8": "vec_quantize_int8(?, 'unit')"}
    for kind in kinds:
        database.execute(f"create virtual table in_{kind} using vec0(v {kind}[{real.shape[1]}])")
    with (scratch / "vectors").open("wb") as file:
        for block in perturbed(real[:SEEDS], count):
            file.write(block.tobytes())
            flat.add(block)
            for kind, expression in kinds.items():
                database.executemany(
                    f"insert into in_{kind}(v) values ({expression})", ((row.tobytes(),) for row in block)
                )
    database.execute("create virtual table words using fts5(text, content='', tokenize='porter unicode61')")
    database.executemany("insert into words(text) values (?)", ((text,) for text in texts))

    database.execute("commit")

    def ours(step: str) -> Any:
        files = [exported(EMBEDDER, INT8), *(scratch / name for name in ["a.index", "vectors", "texts"])]
        return json.loads(subprocess.check_output([TEXTLITE.with_name("search_bench"), step, *files]))

    def nearest(kind: str) -> Callable[[Any], object]:
        statement = f"select rowid from in_{kind} where v match {kinds[kind]} and k = 10"
        return lambda vector: database.execute(statement, [vector.tobytes()]).fetchall()

    def matching(text: str) -> object:
        (kept,) = bm25s.tokenize(text, stopwords="en_plus", return_ids=False, show_progress=False)
        query = " OR ".join(f'"{word}"' for word in kept or ["the"])
        return database.execute("select rowid from words(?) order by rank limit 10", [query]).fetchall()

    built = ours("build")
    exact = flat.search(asked, 10)[1]
    times: dict[str, list[float]] = {}
    for some in [QUERIES, 15, 15]:
        (scratch / "vectors").write_bytes(asked[:some].tobytes())
        (scratch / "texts").write_text("\n".join(words[:some]))
        found = ours("query")
        if some == len(asked):
            kept = [
                np.isin(best, hits["ids"]).mean() for best, hits in zip(exact, found["vectors"], strict=True)
            ]
        turn = {"open": found.pop("open_ms")}
        turn |= {mode: statistics.median(each["ms"] for each in found[mode][:15]) for mode in found}
        turn["FAISS flat"] = median_ms(lambda vector: flat.search(vector[None], 10), asked[:5])
        turn |= {f"sqlite-vec {kind}": median_ms(nearest(kind), asked[:3]) for kind in kinds}
        turn["FTS5"] = median_ms(matching, words[:15])
        for name, value in turn.items():
            times.setdefault(name, []).append(value)

    peak, size = built["peak_bytes"] / 1e6, built["bytes"] / 1e6
    best = {name: min(values) for name, values in times.items()}
    print(f"{count} passages: {100 * np.mean(kept):.2f}% of the exact top ten")
    print(f"  built in {built['ms'] / 1000:.1f} s and {peak:.0f} MB, for a file of {size:.0f} MB")
    for name, value in best.items():
        ratio = value / best["keywords" if name == "FTS5" else "vectors"]
        print(
            f"  {name:18} {value:8.2f} ms",
            "" if name in ["open", *found] else f"{ratio:.1f} times ours",
            flush=True,
        )


def main(parts: list[str]) -> None:
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
        actions: dict[str, Callable[[], None]] = {
            "scan": lambda: scan(100_000, Path(folder)),
            "scan-million": lambda: scan(1_000_000, Path(folder)),
            "cost": lambda: cost(Path(folder)),
            "quality": quality,
            "rerank": rerank,
        }
        if set(parts) - set(actions):
            sys.exit(__doc__)
        for part in parts or ["scan"]:
            actions[part]()


if __name__ == "__main__":
    main(sys.argv[1:])
