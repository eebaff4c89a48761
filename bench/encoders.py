"""Times textlite's encoders beside LiteRT, ONNX Runtime and OpenVINO. `make bench` prepares and runs it.

usage: encoders.py [--rounds N] [--plot FILE.svg] [PART...]
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import peers
from timing import INT8, OURS, Contender, Race, cosine, exported, latency, milliseconds, our_latency, textlite
from workloads import DATA, DEBERTA, DISTILBERT, FOLDER, LENGTHS, MINILM, MPNET, RESNET, ROOT, Workload

OWN_FILE = "LiteRT, our own file"
SENTENCE = [2009, 1005, 1055, 1037, 2200, 2204, 1998, 2411, 3376, 2143]  # "it's a very good and often..."


def token_inputs(rows: list[list[int]], length: int | None = None) -> peers.Inputs:
    length = length or max(map(len, rows))
    ids = np.array([row + [0] * (length - len(row)) for row in rows], np.int64)
    return [ids, (np.arange(length) < np.array([[len(row)] for row in rows])).astype(np.int64)]


def tokenized(model: Path, texts: list[str]) -> list[list[int]]:
    return [line["ids"] for line in textlite("tokenize", model, "--input", text_file(texts))]


def text_file(texts: list[str]) -> Path:
    path = FOLDER / "texts.jsonl"
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    return path


def columns(relative: str, count: int) -> list[str]:
    lines = (DATA / relative).read_text().splitlines()[1:]
    return [field for line in lines for field in line.split("\t")[:count]]


def our_answer(path: Path, inputs: peers.Inputs) -> Any:
    if inputs[0].ndim == 4:
        feed = {"pixel_values": inputs[0].transpose(0, 2, 3, 1)}
    else:
        feed = {"input_ids": inputs[0], "attention_mask": inputs[1], "token_type_ids": 0 * inputs[0]}
    line = json.dumps({name: value.tolist() for name, value in feed.items()})
    return np.array(next(iter(textlite("run", path, "--tensors", "-", stdin=line)[0]["outputs"].values())))


class Benchmark:
    def __init__(self, rounds: int) -> None:
        self.rounds = rounds
        self.peak = json.loads(subprocess.check_output([ROOT / "build" / "peak"]))
        self.plotted: dict[str, Race] = {}
        print(f"One core's peak: {self.peak['float32']} Gop/s in float32, {self.peak['int8']} in int8")

    def race(
        self,
        title: str,
        contenders: dict[str, Contender],
        notes: Callable[[Race, str], str] | None = None,
        rounds: int = 0,
    ) -> Race:
        race = Race.run(contenders, rounds or self.rounds)
        race.report(title, notes)
        return race

    def latency_race(self, workload: Workload, mode: str, tokens: int) -> None:
        if workload.takes_images:
            inputs = [np.random.default_rng(0).random((1, 3, 224, 224), np.float32)]
        else:
            inputs = token_inputs([[101, *(SENTENCE * tokens)[: tokens - 2], 102]])
        runners = {
            name: load() for name, load in peers.other_peers(workload, mode, [x.shape for x in inputs])
        }
        runners[OWN_FILE] = peers.litert(exported(workload, mode, tokens))
        ours = exported(workload, mode)

        answer = our_answer(ours, inputs)
        agreement = {name: cosine(answer, run(inputs)) for name, run in runners.items()}
        # Each peer's own quantizer errs in its own way, but float answers must all agree.
        for name in runners if mode == "float32" else [OWN_FILE]:
            if agreement[name] < 0.99:
                raise SystemExit(f"{ours} and {name} give different answers: cosine {agreement[name]}")

        def notes(race: Race, name: str) -> str:
            first_token_only = name == OURS and workload.task == "text-classification"
            linear, attention = workload.operations(tokens, 1 if first_token_only else tokens)
            floor = (
                linear / self.peak["int8" if mode == INT8 else "float32"] + attention / self.peak["float32"]
            )
            share = f"{floor / 1e6 / race.median(name):4.0%} of peak" if floor else ""
            return share + (f"  answers' cosine {agreement[name]:.4f}" if name != OURS else "")

        contenders = {name: latency(partial(run, inputs)) for name, run in runners.items()}
        title = f"{workload.name}, {mode}" + f", {tokens} tokens" * bool(tokens)
        self.plotted[title] = self.race(title, {OURS: our_latency(ours, tokens)} | contenders, notes)

    def int8(self) -> None:
        for workload in (DISTILBERT, MINILM):
            for tokens in LENGTHS:
                self.latency_race(workload, INT8, tokens)

    def float32(self) -> None:
        for workload in (DISTILBERT, MINILM):
            for tokens in LENGTHS:
                self.latency_race(workload, "float32", tokens)

    def others(self) -> None:
        for workload, tokens in ((DISTILBERT, 512), (MPNET, 128), (DEBERTA, 128), (RESNET, 0)):
            self.latency_race(workload, INT8, tokens)
        self.latency_race(RESNET, "float32", 0)

    def corpus(self) -> None:
        """Ours is the whole command, from text to printed answers. The peers get their tokens for free."""
        model = exported(MINILM, INT8)
        texts = columns("stsb/test.tsv", 2)
        rows = sorted(tokenized(model, texts), key=len)
        whole_command = partial(textlite, "eval", model, DATA / "stsb/test.tsv", "--threads", 1)
        contenders: dict[str, Contender] = {OURS: partial(milliseconds, whole_command)}
        batches = [token_inputs(rows[i : i + 32]) for i in range(0, len(rows), 32)]
        for name, load in peers.other_peers(MINILM, INT8, None):
            contenders[name] = partial(milliseconds, partial(run_all, load(), batches))
        # A .tflite has one batch size, so LiteRT is spared the few shortest texts, which fill no batch.
        whole = [token_inputs(rows[i : i + 32]) for i in range(len(rows) % 32, len(rows), 32)]
        batched = peers.litert(exported(MINILM, INT8, batch=32))
        contenders[OWN_FILE] = partial(milliseconds, partial(run_all, batched, whole))
        self.race("All of STS-B, minilm, the peers in batches of 32 by length", contenders, rounds=3)

        model = exported(DISTILBERT, INT8, 128)
        texts = columns("sst2/dev.tsv", 1)[:100]
        padded = [token_inputs([row], 128) for row in tokenized(model, texts)]
        whole_command = partial(textlite, "run", model, "--input", text_file(texts), "--threads", 1)
        contenders = {
            OURS: partial(milliseconds, whole_command),
            OWN_FILE: partial(milliseconds, partial(run_all, peers.litert(model), padded)),
        }
        self.race("100 sentences of SST-2, distilbert fixed at 128 tokens", contenders, rounds=3)

    def start(self) -> None:
        def ours() -> float:
            flags = ["--tokens", 25, "--threads", 1, "--seconds", 0]
            result = textlite("bench", exported(DISTILBERT, INT8), *flags)[0]
            return result["load_ms"] + result["first_run_ms"]

        def in_new_process(name: str) -> float:
            return float(subprocess.check_output([sys.executable, __file__, "--first-answer", name]))

        names = [name for name in first_answer_loaders() if "NNCF" not in name]
        contenders: dict[str, Contender] = {name: partial(in_new_process, name) for name in names}
        self.race("Load and first answer, distilbert, 25 tokens", {OURS: ours} | contenders, rounds=5)

    def variants(self) -> None:
        """textlite beside itself."""
        for workload in (DISTILBERT, MINILM):
            model = exported(workload, INT8)
            one_thread = our_latency(model, 128)
            self.race(
                f"{workload.name}, two threads", {OURS: our_latency(model, 128, 2), "one thread": one_thread}
            )
            memory = textlite("bench", model, "--tokens", 128, "--threads", 1)[0]["peak_rss_bytes"]
            print(f"  peak memory {memory / 1e6:.1f} MB, for a file of {model.stat().st_size / 1e6:.1f} MB")
        model = exported(DISTILBERT, INT8)
        for tokens in LENGTHS:
            contenders = {mode: our_latency(exported(DISTILBERT, mode), tokens) for mode in ("int4", "fp16")}
            contenders["AVX2 alone"] = our_latency(model, tokens, isa="avx2")
            contenders["litert-torch's file"] = our_latency(
                DISTILBERT.file(f"torch{tokens}.{INT8}", "tflite"), 0
            )
            self.race(
                f"distilbert, {INT8}, {tokens} tokens",
                {OURS: our_latency(model, tokens)} | contenders,
            )

    def export(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            output = f"{folder}/model.tflite"
            ours = partial(textlite, "export", "-m", DISTILBERT.checkpoint, "--quantize", INT8, output)
            peer = [
                str(ROOT / ".venv-torch/bin/python"),
                str(ROOT / "bench/convert_for_peers.py"),
                "litert-torch",
                output,
            ]

            def theirs() -> float:
                return 1000 * float(subprocess.check_output(peer, stderr=subprocess.DEVNULL).split()[-1])

            self.race(
                "Export of int8 distilbert",
                {OURS: partial(milliseconds, ours), "litert-torch": theirs},
                rounds=1,
            )


def run_all(run: peers.Runner, batches: list[peers.Inputs]) -> None:
    for batch in batches:
        run(batch)


def first_answer_loaders() -> dict[str, Callable[[], peers.Runner]]:
    loaders = dict(peers.other_peers(DISTILBERT, INT8, [(1, 25)] * 2))
    return loaders | {OWN_FILE: partial(peers.litert, exported(DISTILBERT, INT8, 25))}


def plot(races: dict[str, Race], path: Path) -> None:
    from matplotlib import pyplot

    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "textlite"})
    figure, axes = pyplot.subplots(figsize=(7.5, 1.2 + 0.42 * len(races)), layout="constrained")
    for offset, runtime in zip((-0.27, 0, 0.27), ("LiteRT", "ONNX Runtime", "OpenVINO"), strict=True):
        best = [
            min(race.median(name) for name in race.times if name.startswith(runtime)) / race.median(OURS)
            for race in races.values()
        ]
        axes.bar_label(
            axes.barh(np.arange(len(best)) + offset, best, 0.27, label=runtime), fmt=" %.2f", size=7
        )
    axes.axvline(1, color="black", linewidth=1)
    axes.set_yticks(range(len(races)), list(races))
    axes.set_xlabel("The peer's time over textlite's, on one thread")
    axes.invert_yaxis()
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parts = ["int8", "float32", "corpus", "start", "variants", "others", "export"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of: {' '.join(parts)}")
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--first-answer", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.first_answer:
        load, inputs = first_answer_loaders()[arguments.first_answer], token_inputs([[101] * 25])
        print(milliseconds(lambda: load()(inputs)))
        return

    benchmark = Benchmark(arguments.rounds)
    for part in arguments.parts or parts:
        if part == "corpus" and not DATA.is_dir():
            print(f"\nSkipping the corpora: {DATA} is absent")
            continue
        getattr(benchmark, part)()
    if arguments.plot:
        plot(benchmark.plotted, arguments.plot)


if __name__ == "__main__":
    main()
