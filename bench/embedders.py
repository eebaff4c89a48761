"""Times today's embedders from Python, in CPU time on one thread. `make bench-embedders` runs it.

usage: embedders.py [--rounds N] [long] [gemma] [qwen] [static]

long         ModernBERT-base at 8,192 tokens and at 512. Its memory counts this process, so it comes first.
gemma, qwen  Their shapes beside LiteRT and ONNX Runtime.
static       `export --static` on MiniLM beside model2vec's distillation.
"""

import argparse
import os
import resource
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from timing import INT8, OURS, Race, cosine, exported, textlite
from workloads import DATA, GEMMA, MINILM, MODEL2VEC, MODERNBERT, QWEN, ROOT, Workload

os.environ["RAYON_NUM_THREADS"] = "1"
sys.path.insert(0, str(ROOT / "build" / "python"))


def cpu_milliseconds(action: Callable[[], object], seconds: float = 0.3) -> float:
    """The best of the runs that start within so many seconds."""
    times: list[float] = []
    while not times or sum(times) < seconds:
        start = time.process_time()
        action()
        times.append(time.process_time() - start)
    return 1000 * min(times)


def race(title: str, actions: dict[str, Callable[[], object]], rounds: int, notes: dict[str, str]) -> None:
    contenders: dict[str, Any] = {name: partial(cpu_milliseconds, action) for name, action in actions.items()}
    Race.run(contenders, rounds).report(title, lambda _, name: notes.get(name, ""))


def our_model(path: Path) -> Any:
    from textlite import load

    return load(path, threads=1)


def random_tokens(count: int) -> list[Any]:
    ids = np.random.default_rng(0).integers(8000, size=(1, count))
    return [ids, np.ones_like(ids)]


def our_runner(workload: Workload) -> Callable[[list[Any]], Any]:
    model = our_model(exported(workload, INT8))

    def run(inputs: list[Any]) -> Any:
        feed = {"input_ids": inputs[0], "attention_mask": inputs[1], "token_type_ids": 0 * inputs[0]}
        return model.run(feed)["embedding"]

    for _ in range(2):  # the second run packs the weights
        run(random_tokens(2))
    return run


def long_text(rounds: int) -> None:
    """The lengths take turns. Each turn is the best of the runs that start within a second."""
    run = our_runner(MODERNBERT)
    turns = [
        [cpu_milliseconds(partial(run, random_tokens(tokens)), 1) for tokens in (512, 8192)]
        for _ in range(rounds)
    ]
    short, long = np.median(turns, axis=0)
    low, middle, high = np.quantile([second / first for first, second in turns], [0, 0.5, 1])
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    print(f"{MODERNBERT.name}, {INT8}: {short:.0f} ms at 512 tokens, and {long:.0f} ms at 8,192")
    print(f"  {middle:.1f} times as long ({low:.1f} to {high:.1f}), in {megabytes:.0f} MB with Python")


def beside_runtimes(workload: Workload, rounds: int) -> None:
    import peers

    runners = {
        OURS: our_runner(workload),
        "ONNX Runtime": peers.onnx_runtime(workload.file(f"plain.{INT8}", "onnx")),
    }
    for tokens in (32, 512):
        runners["LiteRT, our own file"] = peers.litert(exported(workload, INT8, tokens))
        actions: dict[str, Any] = {name: partial(run, random_tokens(tokens)) for name, run in runners.items()}
        answers = {name: action() for name, action in actions.items()}
        notes = {name: f"answers' cosine {cosine(answers[OURS], answers[name]):.4f}" for name in answers}
        race(f"{workload.name}, {INT8}, {tokens} tokens", actions, rounds, notes | {OURS: ""})


def one_by_one(embed: Callable[[str], object], texts: list[str]) -> None:
    for text in texts:
        embed(text)


def beside_model2vec(rounds: int) -> None:
    from model2vec import StaticModel

    if not DATA.is_dir():
        print(f"\nSkipping the static embedders: {DATA} is absent")
        return
    path = MINILM.file("static", "tflite")
    if not path.exists():
        textlite("export", "-m", MINILM.checkpoint, "--static", path)
    rows = [line.split("\t") for line in (DATA / "stsb/test.tsv").read_text().splitlines()[1:]]
    texts = [text for row in rows for text in row[:2]]
    embedders = {OURS: our_model(path).embed, "model2vec": StaticModel.from_pretrained(MODEL2VEC).encode}
    sizes = [path.stat().st_size, sum(file.stat().st_size for file in MODEL2VEC.iterdir())]
    notes = {}
    for (name, embed), size in zip(embedders.items(), sizes, strict=True):
        vectors = embed(texts)
        score = spearman(
            np.sum(vectors[::2] * vectors[1::2], axis=1), np.array([float(row[2]) for row in rows])
        )
        notes[name] = f"{size / 1e6:.2f} MB, Spearman on STS-B {100 * score:.2f}"
    together: dict[str, Any] = {name: partial(embed, texts) for name, embed in embedders.items()}
    race(f"Static MiniLM, {len(texts)} sentences in one call", together, rounds, notes)
    apart: dict[str, Any] = {name: partial(one_by_one, embed, texts) for name, embed in embedders.items()}
    race("The same, a call for each", apart, rounds, {})


def spearman(first: Any, second: Any) -> float:
    """Ties share their mean rank."""
    ranks = [
        np.sort(row).searchsorted(row) + np.sort(row).searchsorted(row, "right") for row in (first, second)
    ]
    return float(np.corrcoef(ranks)[0, 1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["long", "gemma", "qwen", "static"])
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    for part in arguments.parts:
        if part == "long":
            long_text(arguments.rounds)
        elif part == "static":
            beside_model2vec(arguments.rounds)
        else:
            beside_runtimes({"gemma": GEMMA, "qwen": QWEN}[part], arguments.rounds)


if __name__ == "__main__":
    main()
