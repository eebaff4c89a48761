"""Records the ids and token types that the installed transformers gives for tests/support/tokenizer_cases.py.

Run it under transformers 4.57 and under 5, each with sentencepiece, protobuf, sacremoses and pytest:

    PYTHONPATH=tests python tools/make_tokenizer_fixtures.py
"""

import json
import tempfile
from pathlib import Path

import transformers
from support.data import FIXTURES
from support.tokenizer_cases import PAIRS, TOKENIZER_CASES


def encode_pairs(folder: Path) -> list[dict[str, list[int]]]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    rows = [tokenizer(*pair) for pair in PAIRS]
    # A model that is given no types takes them all as 0.
    return [
        {"ids": row["input_ids"], "type_ids": row.get("token_type_ids", [0] * len(row["input_ids"]))}
        for row in rows
    ]


def main() -> None:
    release = int(transformers.__version__.split(".")[0])
    lines = []
    for case in TOKENIZER_CASES:
        with tempfile.TemporaryDirectory() as folder:
            rows = encode_pairs(case.write(Path(folder), release))
        lines.append(f"{json.dumps(case.name)}:{json.dumps(rows, separators=(',', ':'))}")
    (FIXTURES / f"tokenizers_of_transformers_{release}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
