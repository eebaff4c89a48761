"""`textlite inspect`: its verdicts against the real LiteRT, XNNPACK and MediaPipe."""

import collections
import os
import shlex
import zipfile

import numpy as np
import pytest
from PIL import Image
from support import mediapipe_tasks
from support.checkpoint_cases import FAMILIES
from support.checkpoints import write_checkpoint
from support.cli import ROOT, json_lines, textlite
from support.data import shared
from support.exports import export
from support.litert import LiteRT, operator_names, read_model, write_model
from support.metadata import packed_files, shared_models
from support.small_graphs import Op, SmallGraph, Tensor, bag_of_tokens, constant, fed


def inspect(path):
    return json_lines("inspect", path)[0]


def real_undelegated(path):
    """Nothing if LiteRT does not run the file."""
    try:
        model = LiteRT(path)
        model.run({name: np.zeros(port["shape"]) for name, port in model.inputs.items()})
    except (RuntimeError, ValueError):
        return None
    return dict(collections.Counter(model.undelegated()))


def mediapipe_runs(path, folder):
    Image.new("RGB", (40, 30), "teal").save(folder / "picture.png")
    for task, given in [
        (mediapipe_tasks.classify, "a"),
        (mediapipe_tasks.classify_images, folder / "picture.png"),
    ]:
        try:
            return bool(task(path, [given]))
        except mediapipe_tasks.Refused:
            pass
    return False


def expect_true_verdicts(path, folder):
    report, undelegated = inspect(path), real_undelegated(path)
    runs_on = report["runs_on"]
    assert runs_on["litert"] == (undelegated is not None)
    if runs_on["litert"]:
        assert report["undelegated"] == undelegated
        assert runs_on["xnnpack"] == (
            sum(undelegated.values()) < len(read_model(path).subgraphs[0].operators)
        )
    assert runs_on["mediapipe"] == mediapipe_runs(path, folder), report["verdicts"]["mediapipe"]
    assert sum(report["bytes_by_part"].values()) == report["bytes"] == path.stat().st_size
    assert all(verdict["reason"] for verdict in report["verdicts"].values())
    return report


@pytest.mark.models
@pytest.mark.parametrize("name", shared_models())
def test_real_files(name, tmp_path):
    path = shared(f"models/tflite/{name}.tflite")
    report = expect_true_verdicts(path, tmp_path)
    assert report["runs_on"]["textlite"] == (name != "text/unknown_custom_op")
    model = read_model(path)
    names = [name for graph in range(len(model.subgraphs)) for name in operator_names(model, graph)]
    assert report["operators"] == collections.Counter(names)


@pytest.mark.parametrize("family", FAMILIES)
def test_an_export_of_each_family(family, tmp_path):
    task = "image-classification" if family == "resnet" else "text-classification"
    flags = ["--target", "mediapipe"] if family == "resnet" else []
    path = export(write_checkpoint(tmp_path / family, family, task), tmp_path / "model.tflite", *flags)
    report = expect_true_verdicts(path, tmp_path)
    assert report["task"] == task and all(report["runs_on"].values())


@pytest.mark.parametrize(
    "task, output, flags, in_mediapipe",
    [
        ("text-classification", "model.tflite", "--quantize fp16", True),
        ("text-classification", "model.tflite", "--quantize int8-dynamic --sequence-length 24", True),
        ("text-classification", "model.tflite", "--quantize int4", True),
        ("text-classification", "model.tflite", "--quantize int8", True),
        ("text-classification", "model.tflite", "--quantize int8 --fallback-to-float", True),
        ("text-classification", "model.tflite", "--quantize int8x16", True),
        ("text-classification", "model.tflite", "--quantize int8 --outputs-type int8", False),
        ("text-classification", "model.tflite", "--batch-size 2", False),
        ("text-classification", "folder", "", False),
        ("feature-extraction", "model.tflite", "", True),
        ("token-classification", "model.tflite", "", False),
        ("multiple-choice", "model.tflite", "", False),
    ],
)
def test_other_kinds_of_export(task, output, flags, in_mediapipe, tmp_path):
    flags = flags.split()
    if {"int8", "int8x16"} & set(flags):
        (tmp_path / "texts.txt").write_text(
            "the film was good\nit is not very bad, is it?\nwho was in that movie\n" * 4
        )
        flags += ["--calibration-dataset", tmp_path / "texts.txt"]
    path = export(write_checkpoint(tmp_path / "bert", task=task), tmp_path / output, *flags)
    report = expect_true_verdicts(path, tmp_path)
    assert report["runs_on"]["mediapipe"] == in_mediapipe
    assert in_mediapipe or report["verdicts"]["mediapipe"]["cure"]


def test_a_cure_cures(tmp_path):
    path = bag_of_tokens(tmp_path / "it's mine.tflite", names=["ids"], rows=3)
    (tmp_path / "VOCAB.txt").write_text("<PAD> 0\n<UNKNOWN> 1\na 2\n")
    (tmp_path / "LABELS.txt").write_text("no\nyes\n")
    program, *arguments = shlex.split(inspect(path)["verdicts"]["mediapipe"]["cure"])
    textlite(*arguments, cwd=tmp_path)
    assert program == "textlite" and all(expect_true_verdicts(path, tmp_path)["runs_on"].values())


def test_the_web_is_spared_float_weights(tmp_path):
    weights = np.random.default_rng(0).normal(size=(768, 4096)).astype("float32")
    layer = Op("FULLY_CONNECTED", [fed(weights[:1]), constant(weights), None], [Tensor("float32")])
    report = inspect(SmallGraph([layer], tmp_path / "model.tflite").path)
    assert report["runs_on"]["web"] and "12 MB" in report["verdicts"]["web"]["notes"][-1]
    textlite(*shlex.split(report["verdicts"]["web"]["cure"])[1:], cwd=tmp_path)
    assert not inspect(tmp_path / "NEW.tflite")["verdicts"]["web"]["cure"]


def test_the_web_holds_no_file_of_two_gibibytes(tmp_path):
    layer = Op("ABS", [fed(np.float32([1]))], [Tensor("float32")])
    path = SmallGraph([layer], tmp_path / "model.tflite").path
    os.truncate(path, 2**31)
    runs_on = inspect(path)["runs_on"]
    assert runs_on["textlite"] and not runs_on["web"]


def test_no_cure_is_denied_by_another_verdict(tmp_path):
    checkpoint = write_checkpoint(tmp_path / "bert", task="question-answering")
    flags = ["--quantize", "int8-dynamic", "--max-drop", 100, "--target", "mediapipe"]
    report = inspect(export(checkpoint, tmp_path / "model.tflite", *flags))
    assert not report["runs_on"]["mediapipe"] and not report["runs_on"]["task_library"]
    assert "Task Library" not in report["verdicts"]["mediapipe"]["cure"]


def changed(original, change, path):
    model, files = read_model(original), packed_files(original)
    change(model)
    with zipfile.ZipFile(write_model(model, path), "a") as archive:
        for name, contents in files.items():
            archive.writestr(name, contents)
    return path


def test_resizable_inputs_need_a_rank(tmp_path):
    def forget_ranks(model):
        for tensor in model.subgraphs[0].tensors:
            tensor.hasRank = False

    path = export(write_checkpoint(tmp_path / "bert"), tmp_path / "model.tflite")
    report = expect_true_verdicts(changed(path, forget_ranks, path), tmp_path)
    assert not report["runs_on"]["mediapipe"]
    textlite(*shlex.split(report["verdicts"]["mediapipe"]["cure"])[1:])
    assert expect_true_verdicts(path, tmp_path)["runs_on"]["mediapipe"]


def too_new_version(model):
    model.operatorCodes[0].version = 99


def unknown_builtin(model):
    model.operatorCodes[0].builtinCode = 999


def operators_out_of_order(model):
    model.subgraphs[0].operators[-2:] = model.subgraphs[0].operators[:-3:-1]


def too_few_scores(model):
    model.subgraphs[0].outputs = model.subgraphs[0].operators[-6].outputs


def weights_that_do_not_fit(model):
    graph = model.subgraphs[0]
    weights = graph.tensors[graph.operators[-2].inputs[1]]
    weights.shape = weights.shape[::-1]


@pytest.mark.parametrize(
    "fault, reason",
    [
        (too_new_version, "version 99"),
        (unknown_builtin, "999"),
        (operators_out_of_order, "unwritten"),
        (too_few_scores, "3 labels for"),
        (weights_that_do_not_fit, "FULLY_CONNECTED"),
    ],
)
def test_faults(fault, reason, tmp_path):
    path = export(write_checkpoint(tmp_path / "bert"), tmp_path / "model.tflite", "--sequence-length", 8)
    changed(path, fault, path)
    report = inspect(path)
    assert report["runs_on"]["litert"] == (real_undelegated(path) is not None)
    assert not report["runs_on"]["mediapipe"] and not mediapipe_runs(path, tmp_path)
    assert reason in report["verdicts"]["mediapipe"]["reason"]


def test_the_report_for_people_and_its_figures(tmp_path):
    path = export(
        write_checkpoint(tmp_path / "bert"), tmp_path / "model.tflite", "--quantize", "int8-dynamic"
    )
    report, model = inspect(path), read_model(path)
    graph, names = model.subgraphs[0], operator_names(model)
    lookups = [op for op, name in zip(graph.operators, names, strict=True) if name == "EMBEDDING_LOOKUP"]
    tables = [graph.tensors[op.inputs[1]] for op in lookups]
    assert report["bytes_by_part"]["embedding tables (int8)"] == sum(
        np.prod(table.shape) for table in tables if table.quantization is not None
    )
    assert report["operators"] == collections.Counter(names) and report["oldest_litert"] == "2.18.0"
    port = report["inputs"][0]
    assert (port["type"], port["shape"], port["shape_signature"]) == ("int32", [1, 128], [1, -1])
    text = textlite("inspect", path).stdout
    for words in [
        "2.18.0 (ai-edge-litert 1.0), for EMBEDDING_LOOKUP version 4",
        "not delegated",
        "Task Library",
    ]:
        assert words in text


def test_the_names_of_prompts_are_listed():
    shown = textlite("inspect", ROOT / "tests/compatibility/files/embedder_with_prompts.tflite").stdout
    assert ["Prompts", "passage,", "query"] in map(str.split, shown.splitlines())
