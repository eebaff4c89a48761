"""Measures what each quantization mode costs, and prints the figures of docs/reference/benchmarks.md.

    .venv/bin/python bench/quantization.py --data ../shared/data --work build/quantization [STUDY...]

Nothing is calibrated or searched on the rows that are scored. A set with no training split gives every fifth
row (for XQuAD, paragraph) to calibration. Files in the work folder are reused, so delete it for a fresh run.
"""

import argparse
import json
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter

BINARY = Path(__file__).resolve().parents[1] / "build" / "textlite"
MODES = {
    "fp16": ["fp16"],
    "int8-dynamic": ["int8-dynamic"],
    "int4": ["int4"],
    "int8x16": ["int8x16"],
    "int8-fallback": ["int8", "--fallback-to-float"],
    "int8": ["int8"],
}
LITERT_ROWS = 4

Json = dict[str, Any]


@dataclass(frozen=True)
class Study:
    model: str
    calibration: Path
    test: Path
    # The flags after --quantize, by the name of the variant.
    variants: dict[str, list[str]]
    calibration_rows: int = 200


@dataclass(frozen=True)
class Bench:
    binary: Path
    data: Path
    work: Path
    images: Path | None
    threads: int
    stride: int

    def textlite(self, *arguments: object, stdin: str = "") -> list[Json]:
        threads = [] if arguments[0] == "tokenize" else ["--threads", str(self.threads)]
        command = [str(self.binary), *map(str, arguments), "--json", *threads]
        output = subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True, check=True).stdout
        return [json.loads(line) for line in output.split("\n") if line]

    def split(
        self, name: str, items: Sequence[Any], text_of: Callable[[list[Any]], str]
    ) -> tuple[Path, Path]:
        fifth, rest = self.work / f"fifth-{name}", self.work / f"rest-{name}"
        fifth.write_text(text_of(list(items[::5])))
        rest.write_text(text_of([item for index, item in enumerate(items) if index % 5][:: self.stride]))
        return fifth, rest


def sst2(bench: Bench) -> Study:
    train = bench.data / "sst2" / "train_sentences.tsv"
    variants = {**MODES, "auto": ["auto", "--data", str(train), "--max-drop", "1"]}
    model = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    return Study(model, train, bench.data / "sst2" / "dev.tsv", variants)


def split_stsb(bench: Bench) -> tuple[Path, Path]:
    header, *lines = (bench.data / "stsb" / "test.tsv").read_text().splitlines(keepends=True)
    return bench.split("stsb.tsv", lines, lambda part: header + "".join(part))


def stsb(bench: Bench) -> Study:
    return Study("sentence-transformers/all-MiniLM-L6-v2", *split_stsb(bench), MODES)


def wikigold(bench: Bench) -> Study:
    sentences = (bench.data / "ner" / "test_with_misc.conll").read_text().strip().split("\n\n")
    parts = bench.split("wikigold.conll", sentences, lambda part: "\n\n".join(part) + "\n")
    return Study("dslim/bert-base-NER", *parts, MODES, calibration_rows=100)


def xquad(bench: Bench) -> Study:
    articles = json.loads((bench.data / "squad" / "xquad.en.json").read_text())["data"]
    paragraphs = [paragraph for article in articles for paragraph in article["paragraphs"]]
    parts = bench.split("xquad.json", paragraphs, lambda part: json.dumps({"data": [{"paragraphs": part}]}))
    return Study("distilbert/distilbert-base-cased-distilled-squad", *parts, MODES, calibration_rows=32)


def trimmed(bench: Bench) -> Study:
    rows = [line.split("\t") for line in (bench.data / "langid" / "train.tsv").read_text().split("\n")]
    corpus = bench.work / "english-and-german.txt"
    corpus.write_text("".join(row[0] + "\n" for row in rows if row[-1] in ("en", "de")))
    test = bench.data / "stsb" / "test.tsv"
    flags = ["int8-dynamic", "--trim-vocabulary", str(corpus), "--data", str(test)]
    model = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    return Study(model, corpus, test, {"trimmed int8-dynamic": flags})


def resnet(bench: Bench) -> Study:
    if bench.images is None:
        raise SystemExit("the resnet study needs --images, a folder of photographs")
    pictures = sorted(path.resolve() for path in bench.images.iterdir())
    parts = bench.split(
        "images.csv", pictures, lambda part: "image\n" + "".join(f"{path}\n" for path in part)
    )
    return Study("microsoft/resnet-50", *parts, {"int8": ["int8", "--data", str(parts[1])]})


STUDIES = {study.__name__: study for study in (sst2, stsb, wikigold, xquad, trimmed, resnet)}


def difference_from_litert(bench: Bench, model: Path, texts: list[str]) -> float:
    """The length of the difference between stock LiteRT's outputs and ours, as a share of theirs."""
    feeds = []
    for line in bench.textlite("tokenize", model, "--input", "-", stdin="\n".join(texts) + "\n"):
        ids = np.array([line["ids"]], np.int32)
        feeds.append({"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0})
    lines = "".join(json.dumps(feed, default=np.ndarray.tolist) + "\n" for feed in feeds)
    runner = Interpreter(str(model), num_threads=bench.threads).get_signature_runner()
    theirs, ours = [], []
    for feed, answer in zip(feeds, bench.textlite("run", model, "--tensors", "-", stdin=lines), strict=True):
        for name, value in runner(**feed).items():
            theirs.append(value.ravel())
            ours.append(np.ravel(answer["outputs"][name]))
    expected = np.concatenate(theirs)
    return float(np.linalg.norm(np.concatenate(ours) - expected) / np.linalg.norm(expected))


def measure(bench: Bench, name: str, study: Study) -> list[Json]:
    files = {"float32": bench.work / f"{name}.tflite"}
    if not files["float32"].exists():
        bench.textlite("export", "-m", study.model, files["float32"])
    calibration = [
        "--calibration-dataset",
        study.calibration,
        "--num-calibration-samples",
        study.calibration_rows,
    ]
    for variant, flags in study.variants.items():
        files[variant] = bench.work / f"{name}-{variant.replace(' ', '-')}.tflite"
        if not files[variant].exists():
            needed = [] if flags[0] in ("fp16", "int8-dynamic") else calibration
            bench.textlite("quantize", files["float32"], files[variant], "--quantize", *flags, *needed)

    page = bench.work / f"{name}.html"
    saved = bench.work / f"{name}.json"
    if not saved.exists():
        saved.write_text(
            json.dumps(bench.textlite("compare", *files.values(), "--data", study.test, "--html", page))
        )
    results: list[Json] = json.loads(saved.read_text())
    lines = (bench.data / "sst2" / "dev.tsv").read_text().splitlines()[1 : 1 + LITERT_ROWS]
    for result, (variant, path) in zip(results, files.items(), strict=True):
        result["variant"] = variant
        if name != "resnet":
            result["litert"] = difference_from_litert(bench, path, [line.split("\t")[0] for line in lines])
    return results


def print_table(study: Study, results: list[Json]) -> None:
    metric = results[0].get("metric", "agreement")
    print(f"\n{study.model}, {results[0]['rows']} rows\n")
    print(f"| mode | MB | {metric} | points lost | rows changed | LiteRT differs by |")
    print("|---|--:|--:|--:|--:|--:|")
    for result in results:
        score = 100 * result["value" if "value" in result else "agreement"]
        litert = f"{result['litert']:.1%}" if "litert" in result else ""
        cells = [result["variant"], f"{result['bytes'] / 1e6:.1f}", f"{score:.2f}", f"{result['drop']:.2f}"]
        print("|", " | ".join([*cells, str(result["changed"]), litert]), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("studies", nargs="*", metavar="STUDY", help=", ".join(STUDIES))
    parser.add_argument("--binary", type=Path, default=BINARY)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--images", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--stride", type=int, default=1, help="score every nth row of a split set")
    given = parser.parse_args()
    given.work.mkdir(parents=True, exist_ok=True)
    bench = Bench(given.binary, given.data, given.work, given.images, given.threads, given.stride)
    for name in given.studies or [name for name in STUDIES if name != "resnet" or given.images]:
        study = STUDIES[name](bench)
        print_table(study, measure(bench, name, study))


if __name__ == "__main__":
    main()
