"""Paths, and files that other programs hold."""

import json
import shutil
import subprocess

import numpy as np
import pytest
from support.checkpoints import write_checkpoint
from support.cli import BINARY, error_of, json_lines, textlite
from support.corpora import tickets, write_csv
from support.python_package import FILES
from support.small_graphs import Op, SmallGraph, Tensor, constant, fed, tensor_line
from support.wine import hold as hold
from support.wine import windows_path

CLASSIFIER = FILES / "classifier.tflite"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def large_model(path):
    """Too large to be copied into memory."""
    table = constant(np.random.default_rng(0).normal(size=(20_000, 64)).astype("float32"))
    return SmallGraph([Op("GATHER", [table, fed(np.int32([19_999]))], [Tensor("float32")])], path)


def test_long_paths_with_backslashes(tmp_path):
    deep = tmp_path.joinpath(*["😀 a folder with a long name, ещё одна"] * 9)
    assert len(str(deep)) > 300
    checkpoint = write_checkpoint(deep / "checkpoint")
    textlite("export", "-m", windows_path(checkpoint), windows_path(deep / "new" / "folder"))
    assert json_lines("run", "\\\\?\\" + windows_path(deep / "new" / "folder" / "model.tflite"), "good")
    for number, (text, label) in enumerate(tickets(60)):
        (deep / "texts" / f"{label} é").mkdir(parents=True, exist_ok=True)
        (deep / "texts" / f"{label} é" / f"{number}.txt").write_text(text)
    textlite("train", windows_path(deep / "texts") + "\\", windows_path(deep / "模型.tflite"))
    (answer,) = json_lines("run", windows_path(deep / "模型.tflite"), "my parcel and the courier")
    assert answer["labels"][0]["label"] == "shipping é"


def test_an_output_that_is_held_open_stays_whole(tmp_path, hold):
    checkpoint = write_checkpoint(tmp_path / "checkpoint")
    (tmp_path / "out").mkdir()
    model = tmp_path / "out" / "model.tflite"
    model.write_bytes(b"old")
    with hold(model) as is_held:
        assert is_held and "another program has it open" in error_of("export", "-m", checkpoint, model)
        # As a folder's last file, it keeps the others from appearing.
        assert "another program has it open" in error_of("export", "-m", checkpoint, model.parent)
        assert contents(model.parent) == {"model.tflite": b"old"}
    textlite("export", "-m", checkpoint, model)
    assert list(contents(model.parent)) == ["model.tflite"] and json_lines("run", model, "good")


def test_a_table_that_is_open_in_a_spreadsheet_is_read(tmp_path, hold):
    table = write_csv(tmp_path / "rows.csv", tickets(3))
    model = shutil.copy(CLASSIFIER, tmp_path)
    with hold(table, "write") as holds_table, hold(model, "write") as holds_model:
        assert holds_table and holds_model and len(json_lines("run", model, "--input", table)) == 3


def test_a_model_in_use_cannot_be_written_to(tmp_path, hold):
    graph = large_model(tmp_path / "live.tflite")
    command = [BINARY, "run", graph.path, "--tensors", "-", "--json"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        print(tensor_line(graph.feeds).strip(), file=process.stdin, flush=True)
        assert json.loads(process.stdout.readline())["outputs"]
        with hold(graph.path, "write") as is_held:
            assert not is_held
    with hold(graph.path, "write") as is_held:
        assert is_held


def test_a_large_model_may_be_its_own_output(tmp_path):
    path = large_model(tmp_path / "model.tflite").path
    before = path.stat().st_size
    textlite("quantize", path, path, "--quantize", "fp16")
    assert path.stat().st_size < 0.6 * before


def test_an_input_is_protected_under_any_spelling(tmp_path):
    table = write_csv(tmp_path / "rows.csv", tickets())
    assert "one of the inputs" in textlite("train", table, windows_path(table).upper(), status=2).stderr


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("NUL", "not a regular file"),
        ("model:int8.tflite", "Windows allows none"),
        ("a?.tflite", "allows none"),
    ],
)
def test_a_name_that_windows_keeps_for_itself_is_refused(tmp_path, name, message):
    table = write_csv(tmp_path / "rows.csv", tickets())
    assert message in error_of("train", table, name, cwd=tmp_path)
    assert list(contents(tmp_path)) == ["rows.csv"]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "café €5"),
        ("ISO-8859-2", "żółć"),
        ("koi8-r", "привет"),
        ("shift_jis", "表示する"),
        ("gbk", "模型"),
        ("utf-16-be", "a😀"),
        ("utf-16", "é😀"),
    ],
)
def test_encodings_hold_across_the_pieces_of_a_file(tmp_path, encoding, text):
    ids = [f"{text * 40}{row}" for row in range(1500)]
    path = tmp_path / "rows.csv"
    path.write_bytes(("id,text\n" + "".join(f"{each},a\n" for each in ids)).encode(encoding))
    assert path.stat().st_size > 2 << 16
    lines = json_lines("langid", "--input", path, "--encoding", encoding, "--id-column", "id")
    assert [line["id"] for line in lines] == ids


def test_a_character_of_another_encoding_is_found(tmp_path):
    (tmp_path / "texts.txt").write_bytes(("模型\n" * 40).encode("gbk") + b"\x81\n" + b"more\n" * 9)
    assert "line 41" in error_of("langid", "--input", tmp_path / "texts.txt", "--encoding", "gbk")
    assert "cp1252" in textlite("langid", "--input", "-", "--encoding", "runes", status=2).stderr


def test_without_the_systems_icu_the_annotator_says_so():
    model = FILES / "android_annotator_pruned.model"
    assert "icu.dll" in error_of("annotate", model, "Call 555 0100", env={"WINEDLLOVERRIDES": "icu="})
