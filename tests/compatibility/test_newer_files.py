"""A later version's file gets a clear message, or the same answers: see docs/reference/formats.md."""

import json
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest
from support.cli import error_of, json_lines, textlite
from support.litert import read_model, write_model
from support.quantized import sentences, write_json_lines

pytestmark = pytest.mark.unsanitized

FILES = Path(__file__).with_name("files")


class Table:
    """A FlatBuffers table in a bytearray, whose stored numbers can be changed in place."""

    def __init__(self, data, offset_position):
        self.data = data
        self.start = self._target(offset_position)

    def _target(self, position):
        return position + struct.unpack_from("<I", self.data, position)[0]

    def _field(self, slot):
        offsets = self.start - struct.unpack_from("<i", self.data, self.start)[0]
        (size,) = struct.unpack_from("<H", self.data, offsets)
        (offset,) = struct.unpack_from("<H", self.data, offsets + 4 + 2 * slot)
        assert 4 + 2 * slot < size and offset, "the field has its default, and is not stored"
        return self.start + offset

    def set(self, slot, low_byte):
        self.data[self._field(slot)] = low_byte

    def table(self, slot):
        return Table(self.data, self._field(slot))

    def entry(self, slot, index=0):
        """A table in a vector, or the root of a nested buffer."""
        return Table(self.data, self._target(self._field(slot)) + 4 + 4 * index)

    def fill(self, slot):
        start = self._target(self._field(slot))
        (count,) = struct.unpack_from("<I", self.data, start)
        self.data[start + 4 : start + 4 + 4 * count] = b"\xa5" * 4 * count


def changed(name, folder, change):
    """`change` gets the manifest's table."""
    model = read_model(FILES / name)
    (entry,) = [entry for entry in model.metadata if entry.name == b"TEXTLITE_MANIFEST"]
    manifest = bytearray(model.buffers[entry.buffer].data)
    change(Table(manifest, 0))
    model.buffers[entry.buffer].data = np.frombuffer(manifest, np.uint8)
    return write_model(model, folder / "newer.tflite")


def tokenizer(manifest):
    return manifest.entry(7)


FOLDER = "folder_classifier/model.tflite"
# Slots count the fields as docs/reference/formats.md lists them.
NEWER_MANIFESTS = {
    "version": (FOLDER, lambda manifest: manifest.set(0, 200)),
    "task": (FOLDER, lambda manifest: manifest.set(1, 200)),
    "score function": (FOLDER, lambda manifest: manifest.set(5, 200)),
    "filter": ("folder_image_classifier/model.tflite", lambda manifest: manifest.table(17).set(1, 200)),
    "pooling": ("folder_first_token_embedder/model.tflite", lambda manifest: manifest.set(12, 200)),
}
NEWER_TOKENIZERS = {
    "delimiter": ("whole_words.tflite", lambda manifest: tokenizer(manifest).entry(3, 4).set(3, 200)),
    "tokenizer's version": (FOLDER, lambda manifest: tokenizer(manifest).set(0, 200)),
    "step": (FOLDER, lambda manifest: tokenizer(manifest).entry(2).set(0, 200)),
    "subword model": ("byte_level_bpe.tflite", lambda manifest: tokenizer(manifest).set(4, 200)),
    "offset rule": ("byte_level_bpe.tflite", lambda manifest: tokenizer(manifest).set(22, 200)),
}
NEWER_PARTS = NEWER_MANIFESTS | NEWER_TOKENIZERS
READERS = [
    "run newer.tflite good",
    "run newer.tflite --tensors tensors.jsonl",
    "langid good --model newer.tflite",
    "tokenize newer.tflite good",
    "eval newer.tflite rows.jsonl",
    "compare older.tflite newer.tflite --data rows.jsonl",
    "bench newer.tflite --seconds 0.01",
    "quantize newer.tflite out.tflite --quantize fp16",
    "quantize newer.tflite out.tflite --trim-vocabulary rows.jsonl",
]
RELABEL = "metadata newer.tflite out.tflite --labels labels.txt"


@pytest.fixture
def place(tmp_path):
    shutil.copy(FILES / "classifier.tflite", tmp_path / "older.tflite")
    write_json_lines(tmp_path / "rows.jsonl", [{"text": text, "label": "good"} for text in sentences(4)])
    write_json_lines(tmp_path / "tensors.jsonl", [{"input_ids": [[0, 2]]}])
    (tmp_path / "labels.txt").write_text("a\nb\nc\n")
    return tmp_path


def assert_asks_for_an_update(message):
    assert "newer textlite" in message and "200" in message, message


@pytest.mark.parametrize("part", NEWER_PARTS)
def test_every_command_asks_for_an_update(place, part):
    name, change = NEWER_PARTS[part]
    changed(name, place, change)
    for command in [*READERS, *[RELABEL] * (part in NEWER_MANIFESTS and name == FOLDER)]:
        message = error_of(*command.split(), cwd=place)
        assert_asks_for_an_update(message)
        assert "newer.tflite" in message, command
    assert not (place / "out.tflite").exists()


def test_new_labels_leave_a_newer_tokenizer_as_it_is(place):
    changed(FOLDER, place, lambda manifest: tokenizer(manifest).set(0, 200))
    textlite(*RELABEL.split(), cwd=place)
    assert_asks_for_an_update(error_of("run", place / "out.tflite", "good"))


def test_a_newer_tflite_schema(place):
    model = read_model(FILES / "classifier.tflite")
    model.version = 200
    write_model(model, place / "newer.tflite")
    for command in [*READERS, RELABEL, "inspect newer.tflite"]:
        assert "version 200 of the .tflite format" in error_of(*command.split(), cwd=place)


@pytest.mark.parametrize("part", NEWER_PARTS)
def test_inspect_shows_the_graph_and_asks_for_an_update(place, part):
    name, change = NEWER_PARTS[part]
    (report,) = json_lines("inspect", changed(name, place, change))
    assert report["runs_on"]["litert"] and not report["runs_on"]["textlite"]
    assert_asks_for_an_update(report["verdicts"]["textlite"]["reason"])


@pytest.mark.parametrize("name", ["classifier", "byte_level_bpe", "unigram"])
def test_an_index_of_another_version_is_built_anew(tmp_path, name):
    def replace_index(manifest):
        index = tokenizer(manifest).table(29)
        index.set(0, 200)
        index.fill(1)
        index.fill(2)

    examples = json.loads((FILES / f"{name}.json").read_text())["tokens"][:2]
    lines = json_lines(
        "tokenize", changed(f"{name}.tflite", tmp_path, replace_index), *(row["text"] for row in examples)
    )
    assert [line["ids"] for line in lines] == [row["answer"]["ids"] for row in examples]
