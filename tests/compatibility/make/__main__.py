"""Makes the files of ../files that are not there yet, and records what outside oracles answer for them.

    PYTHONPATH=tests .venv/bin/python -m compatibility.make

A released file is never made again. To cover something new, add a recipe: a function that writes a model to
the path that it is given, and returns the model's record.
"""

import hashlib
import json
import os
import tempfile
from pathlib import Path

from compatibility.make import android, choices, embedders, exports, metadata, search, tokenizers, trained
from compatibility.make.records import FILES, write_picture

RECIPES = (
    exports.RECIPES
    | tokenizers.RECIPES
    | trained.RECIPES
    | metadata.RECIPES
    | android.RECIPES
    | choices.RECIPES
    | embedders.RECIPES
    | search.RECIPES
)


def save_record(path, record):
    """One line for each example."""

    def value_text(value):
        if isinstance(value, list) and isinstance(value[0], dict):
            return "[\n" + ",\n".join(f"  {json.dumps(row, ensure_ascii=False)}" for row in value) + "\n ]"
        return json.dumps(value, ensure_ascii=False)

    shortened = json.loads(json.dumps(record, default=lambda array: array.tolist()), parse_float=round_text)
    fields = ",\n".join(f' "{key}": {value_text(value)}' for key, value in shortened.items())
    path.write_text(f"{{\n{fields}\n}}\n")


def round_text(number):
    return round(float(number), 7)


def append_checksums():
    listing = FILES / "SHA256SUMS"
    listing.touch()
    known = {line.split()[1] for line in listing.read_text().splitlines()} | {listing.name}
    with listing.open("a") as lines:
        for path in sorted(FILES.rglob("*")):
            name = str(path.relative_to(FILES))
            if path.is_file() and name not in known:
                print(hashlib.sha256(path.read_bytes()).hexdigest(), name, sep="  ", file=lines)


def main():
    FILES.mkdir(exist_ok=True)
    write_picture()
    for name, recipe in RECIPES.items():
        record_path = (FILES / name).with_suffix(".json")
        if record_path.exists():
            continue
        model = name if Path(name).suffix else f"{name}/model.tflite"
        # A file names its checkpoint, so recipes work with relative paths.
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            save_record(record_path, {"model": model, **recipe(FILES / name)})
            os.chdir(Path(__file__).parent)
        print(name)
    append_checksums()


main()
