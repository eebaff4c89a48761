"""Times textlite's encoders beside LiteRT, ONNX Runtime, OpenVINO and CTranslate2. `make bench` runs it.

usage: encoders.py [--rounds N] [PART...]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import peers
from timing import INT8, OURS, Contender, Race, cosine, exported, latency, milliseconds, our_latency, textlite
from workloads import DATA, DEBERTA, DISTILBERT, FOLDER, LENGTHS, MINILM, MPNET, RESNET, ROOT, Workload

OWN_FILE = "LiteRT, our own file"
# Our name for each instruction set, its flag in /proc/cpuinfo, and oneDNN's name, which OpenVINO obeys.
OLDER_SETS = {
    "avx2": ("avx2", "AVX2"),
    "avx-vnni": ("avx_vnni", "AVX2_VNNI"),
    "avx512": ("avx512_vnni", "AVX512_CORE_BF16"),
}
SENTENCE = [2009, 1005, 1055, 1037, 2200, 2204, 1998, 2411, 3376, 2143]  # "it's a very good and often..."


def token_inputs(rows: list[list[int]], length: int | None = None) -> peers.Inputs:
    length = length or max(map(len, rows))
    ids = np.array([row + [0] * (length - len(row)) for row in rows], np.int64)
    return [ids, (np.arange(length) < np.array([[len(row)] for row in rows])).astype(np.int64)]


def one_sentence(tokens: int) -> peers.Inputs:
    return token_inputs([[101, *(SENTENCE * tokens)[: tokens - 2], 102]])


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
            inputs = one_sentence(tokens)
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

        def notes(_: Race, name: str) -> str:
            return f"answers' cosine {agreement[name]:.4f}" if name != OURS else ""

        contenders = {name: latency(partial(run, inputs)) for name, run in runners.items()}
        title = f"{workload.name}, {mode}" + f", {tokens} tokens" * bool(tokens)
        self.race(title, {OURS: our_latency(ours, tokens)} | contenders, notes)

    def int8(self) -> None:
        for workload in (DISTILBERT, MINILM):
            for tokens in LENGTHS:
                self.latency_race(workload, INT8, tokens)

    def float32(self) -> None:
        for workload in (DISTILBERT, MINILM):
            for tokens in LENGTHS:
                self.latency_race(workload, "float32", tokens)

    def mpnet(self) -> None:
        self.latency_race(MPNET, INT8, 128)

    def others(self) -> None:
        for workload, tokens in ((DISTILBERT, 512), (DEBERTA, 128), (RESNET, 0)):
            self.latency_race(workload, INT8, tokens)
        self.latency_race(RESNET, "float32", 0)

    def older(self) -> None:
        """oneDNN reads its limit once, so each instruction set has a process of its own."""
        flags = Path("/proc/cpuinfo").read_text().split()
        for isa, (flag, limit) in OLDER_SETS.items():
            if flag in flags:
                command = [sys.executable, __file__, "--rounds", str(self.rounds), "--held-to", isa]
                subprocess.run(command, env=os.environ | {"ONEDNN_MAX_CPU_ISA": limit}, check=True)

    def race_held_to(self, isa: str) -> None:
        for workload, tokens in product((DISTILBERT, MINILM), LENGTHS):
            inputs = one_sentence(tokens)
            contenders = {OURS: our_latency(exported(workload, INT8), tokens, isa=isa)}
            for name, load in peers.other_peers(workload, INT8, [x.shape for x in inputs]):
                if name.startswith("OpenVINO"):
                    contenders[name] = latency(partial(load(), inputs))
            self.race(f"{workload.name}, {INT8}, {tokens} tokens, held to {isa}", contenders)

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

        two_threads = partial(textlite, "eval", model, DATA / "stsb/test.tsv", "--threads", 2)
        contenders = {OURS: partial(milliseconds, two_threads), "one thread": contenders[OURS]}
        self.race("All of STS-B, minilm, two threads", contenders, rounds=5)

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
        for workload, mode in ((MINILM, INT8), (DISTILBERT, INT8), (DISTILBERT, "int4")):
            model = exported(workload, mode)
            memory = textlite("bench", model, "--tokens", 128, "--threads", 1)[0]["peak_rss_bytes"]
            print(
                f"{model.name}: peak memory {memory / 1e6:.1f} MB, file {model.stat().st_size / 1e6:.1f} MB"
            )
        model = exported(DISTILBERT, INT8)
        for tokens in LENGTHS:
            contenders = {mode: our_latency(exported(DISTILBERT, mode), tokens) for mode in ("int4", "fp16")}
            if (theirs := DISTILBERT.file(f"torch{tokens}.{INT8}", "tflite")).exists():
                contenders["litert-torch's file"] = our_latency(theirs, 0)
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


def main() -> None:
    parts = ["int8", "mpnet", "older", "float32", "corpus", "start", "variants", "others", "export"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of: {' '.join(parts)}")
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--first-answer", help=argparse.SUPPRESS)
    parser.add_argument("--held-to", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.first_answer:
        load, inputs = first_answer_loaders()[arguments.first_answer], token_inputs([[101] * 25])
        print(milliseconds(lambda: load()(inputs)))
        return

    benchmark = Benchmark(arguments.rounds)
    if arguments.held_to:
        return benchmark.race_held_to(arguments.held_to)
    for part in arguments.parts or parts:
        if part == "corpus" and not DATA.is_dir():
            print(f"\nSkipping the corpora: {DATA} is absent")
            continue
        getattr(benchmark, part)()


if __name__ == "__main__":
    main()
