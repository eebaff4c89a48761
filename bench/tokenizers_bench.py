"""Times textlite's tokenizer beside Hugging Face's `tokenizers`, on one thread, in interleaved rounds.

    make TARGET=tokenizers_bench
    .venv/bin/python bench/tokenizers_bench.py ../shared/data/sst2/dev.tsv ../shared/data/langid/test.tsv

Both sides count processor time, and give ids without offsets, as for a classifier or an embedder. The peer
gets all texts in one call. It is whichever `tokenizers` Python imports, before or after version 1.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tokenizers
from huggingface_hub import snapshot_download

PROGRAM = Path(__file__).resolve().parents[1] / "build" / "tokenizers_bench"


def peer_encoder(folder: Path) -> Callable[[list[str]], Any]:
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    description = json.loads((folder / "tokenizer.json").read_text()) | {"padding": None, "truncation": None}
    tokenizer: Any = tokenizers.Tokenizer.from_str(json.dumps(description))
    if hasattr(tokenizer, "compile"):
        vars(tokenizers)["set_max_threads"](1)
    encode: Callable[[list[str]], Any] = (
        tokenizer.compile().encode_batch if hasattr(tokenizer, "compile") else tokenizer.encode_batch_fast
    )
    return encode


def read_texts(table: Path) -> list[str]:
    """The longest cell of each row below the header."""
    return [max(row.split("\t"), key=len) for row in table.read_text().rstrip("\n").split("\n")[1:]]


def compare(folder: Path, table: Path, rounds: int) -> None:
    texts = read_texts(table)
    encode = peer_encoder(folder)
    ours: list[dict[str, float]] = []
    theirs: list[float] = []
    with tempfile.TemporaryDirectory() as scratch:
        lines = Path(scratch) / "texts.txt"
        lines.write_text("".join(text + "\n" for text in texts))
        with subprocess.Popen(
            [PROGRAM, folder, lines], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        ) as side:
            assert side.stdin and side.stdout
            for _ in range(rounds):
                side.stdin.write(b"\n")
                ours.append(json.loads(side.stdout.readline()))
                start = time.process_time()
                encodings = encode(texts)
                theirs.append(time.process_time() - start)
                id_sum = sum(sum(encoding.ids) for encoding in encodings)
                del encodings
    megabytes = sum(len(text.encode()) for text in texts) / 1e6
    our_seconds = [result["seconds"] for result in ours]
    load_ms = 1e3 * statistics.median(result["load_seconds"] for result in ours)
    low, middle, high = statistics.quantiles([b / a for a, b in zip(our_seconds, theirs, strict=True)], n=4)
    print(
        f"{table.parent.name}/{table.name}: {middle:.1f} times as fast as tokenizers {tokenizers.__version__}"
        f" (quartiles {low:.1f} to {high:.1f});"
        f" {megabytes / statistics.median(our_seconds):.1f}"
        f" against {megabytes / statistics.median(theirs):.1f} MB/s;"
        f" load and first text {load_ms:.2f} ms;"
        f" sums of ids {'agree' if id_sum == ours[-1]['id_sum'] else 'DIFFER'}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tables", nargs="+", type=Path, help="tab-separated files with a header")
    parser.add_argument(
        "--model", default="sentence-transformers/all-MiniLM-L6-v2", help="a folder or a hub name"
    )
    parser.add_argument("--rounds", type=int, default=21)
    arguments = parser.parse_args()
    folder = Path(arguments.model)
    if not folder.is_dir():
        folder = Path(snapshot_download(arguments.model, allow_patterns=["tokenizer*.json", "config.json"]))
    for table in arguments.tables:
        compare(folder, table, arguments.rounds)


if __name__ == "__main__":
    main()
