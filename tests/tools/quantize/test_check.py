"""The check claims only what it measured, on rows that did not shape the model."""

import re

import numpy as np
import pytest
from support.checkpoints import WORDS, generator, write_checkpoint
from support.cli import error_of, json_lines, textlite
from support.exports import export
from support.litert import LiteRT, read_model, write_model
from support.quantized import dense_graph, quantize, relative_error, sentences, write_json_lines, write_texts
from support.small_graphs import Op, SmallGraph, Tensor, constant, fed, options


def test_built_in_inputs_give_no_percentage(classifier, output):
    result = textlite("quantize", classifier, output, "--quantize", "int8-dynamic")
    assert "of 8 built-in inputs" in result.stdout and "%" not in result.stdout and not result.stderr
    (report,) = json_lines("quantize", classifier, output, "--quantize", "int8-dynamic")
    assert report["smoke_test"]["rows"] == 8 and "agreement" not in report


def test_made_up_ids_reach_the_whole_table(tmp_path, output):
    """Float16 flushes this table to zero, but for its first two rows."""
    table = 1e-9 * generator("table").standard_normal((500, 32)).astype("float32")
    table[:2] = 1
    ids = fed(np.zeros(1, "int32"))
    lookup = Op("GATHER", [constant(table), ids], [Tensor("float32")], options("Gather"))
    source = SmallGraph([lookup], tmp_path / "in.tflite").path
    assert "built-in inputs" in error_of("quantize", source, output, "--quantize", "fp16")


def close_classes(path, spread, last="SOFTMAX"):
    """Each class has nearly the same weights, so rounding them changes labels and hardly any score."""
    random = generator("classes")
    weights = (random.standard_normal(32) + spread * random.standard_normal((32, 32))) / 30
    return dense_graph(path, [(last, options("Softmax", beta=1) if last == "SOFTMAX" else None)], weights)


@pytest.fixture(scope="module")
def values():
    return generator("values").standard_normal((300, 1, 32))


@pytest.fixture
def data(tmp_path, values):
    return write_json_lines(tmp_path / "data.jsonl", [{"in0": row} for row in values])


def outputs_on_litert(path, values):
    model = LiteRT(path)
    return np.concatenate([model.run({"in0": row})["out0"] for row in values])


def test_a_softmax_without_metadata_is_judged_by_labels(tmp_path, values, data, output):
    source = close_classes(tmp_path / "in.tflite", 1)
    checked = quantize(source, output, "--quantize", "int4", "--data", data)["agreement"]
    same = outputs_on_litert(source, values).argmax(1) == outputs_on_litert(output, values).argmax(1)
    compared = json_lines("compare", source, output, "--data", data)[1]
    for result in (checked, compared):
        assert result["measure"] == "same label" and same.mean() < 0.95
        assert result["agreement"] == pytest.approx(same.mean(), abs=0.02)
    assert all(row["before"].isdigit() and row["before"] != row["after"] for row in compared["changed_rows"])


def test_a_sigmoid_without_metadata_is_judged_by_its_threshold(tmp_path, values, data, output):
    source = close_classes(tmp_path / "in.tflite", 1, "LOGISTIC")
    checked = quantize(source, output, "--quantize", "int4", "--data", data)["agreement"]
    before, after = (outputs_on_litert(path, values) >= 0.5 for path in (source, output))
    assert checked["measure"] == "same label"
    assert checked["changed"] == pytest.approx((before != after).any(axis=1).sum(), rel=0.1)


def test_a_single_number_is_not_judged_by_its_sign(tmp_path, data):
    def scaled(factor):
        weights = constant(np.full((1, 32), factor, "float32"))
        layer = Op(
            "FULLY_CONNECTED",
            [fed(np.ones((1, 32), "float32")), weights, None],
            [Tensor("float32")],
            options("FullyConnected"),
        )
        return SmallGraph([layer], tmp_path / f"{factor}.tflite").path

    result = json_lines("compare", scaled(100), scaled(200), "--data", data)[1]
    assert result["agreement"] == pytest.approx(0.5, abs=0.02)


def test_low_agreement_is_written_only_if_the_flag_accepts_it(tmp_path, data, output):
    command = ["quantize", close_classes(tmp_path / "in.tflite", 0.1), output, "--quantize", "int4"]
    message = error_of(*command, "--data", data)
    needed = float(re.search(r"--max-drop ([\d.]+)", message)[1])
    error_of(*command, "--data", data, "--max-drop", needed - 0.5)
    assert needed > 10 and not output.exists()
    (report,) = json_lines(*command, "--data", data, "--max-drop", needed)
    assert report["agreement"]["drop"] == pytest.approx(needed, abs=0.1) and output.exists()


@pytest.mark.parametrize("rows", [0, 200])
def test_a_small_check_refuses_changed_labels_though_scores_hardly_move(tmp_path, values, output, rows):
    """The check has 40 built-in inputs, or 40 held-out rows."""
    source = close_classes(tmp_path / "in.tflite", 0.02)
    path = write_json_lines(tmp_path / "rows.jsonl", [{"in0": row} for row in values[:rows]])
    command = [
        "quantize",
        source,
        output,
        "--quantize",
        "int4",
        *["--calibration-dataset", path] * (rows > 0),
    ]
    assert "of 40" in error_of(*command) and not output.exists()
    textlite(*command, "--max-drop", 100)
    before, after = (outputs_on_litert(model, values) for model in (source, output))
    assert (before.argmax(1) == after.argmax(1)).mean() < 0.8 and relative_error(before, after) < 0.05


def test_too_few_rows_to_hold_any_out_give_only_a_smoke_test(tmp_path, values, output):
    path = write_json_lines(tmp_path / "rows.jsonl", [{"in0": row} for row in values[:4]])
    flags = ["--quantize", "int4", "--calibration-dataset", path]
    report = quantize(dense_graph(tmp_path / "in.tflite"), output, *flags)
    assert report["smoke_test"]["rows"] == 8 and "agreement" not in report


def test_equal_scores_do_not_excuse_low_agreement(classifier, tmp_path, output):
    """Each text has every label once, so any model scores a third."""
    texts = [f"{text} {index}" for index, text in enumerate(sentences(100))]
    rows = write_json_lines(
        tmp_path / "rows.jsonl", [{"text": t, "label": n} for t in texts for n in range(3)]
    )
    flags = ["--trim-vocabulary", write_texts(tmp_path / "corpus.txt", ["a"]), "--data", rows]
    checked = quantize(classifier, output, *flags)["agreement"]
    assert checked["drop"] == 0 and checked["agreement"] < 0.9
    assert "differs too much" in error_of("quantize", classifier, output, *flags, "--max-drop", 1)


@pytest.mark.parametrize("as_data", [False, True])
def test_calibration_rows_do_not_check(tmp_path, output, as_data):
    """A fifth of the 50 different rows is held out, with its repeats."""
    source = dense_graph(tmp_path / "in.tflite")
    rows = [{"in0": np.full((1, 32), 1.0 + index)} for index in range(50)]
    path = write_json_lines(tmp_path / "rows.jsonl", rows * 2)
    flags = ["--quantize", "int8", "--inputs-type", "int8", "--calibration-dataset", path]
    checked = quantize(source, output, *flags, *["--data", path] * as_data)["agreement"]
    assert checked["rows"] == 20 and checked["data"].startswith("held-out")


def test_held_out_rows_leave_no_trace_in_the_ranges(tmp_path, output):
    source = dense_graph(tmp_path / "in.tflite")
    rows = [{"in0": np.full((1, 32), 1.0 + index)} for index in range(10)]
    flags = ["--quantize", "int8x16", "--inputs-type", "int16"]
    flags += ["--calibration-dataset", write_json_lines(tmp_path / "all.jsonl", rows)]
    quantize(source, output, *flags, "--data", write_json_lines(tmp_path / "last.jsonl", rows[-1:]))
    assert LiteRT(output).inputs["in0"]["quantization"][0] * 32767 / 2 == pytest.approx(9, rel=0.01)


@pytest.mark.parametrize("as_data", [False, True])
def test_trimming_is_checked_on_new_words_and_then_keeps_them(embedder, tmp_path, output, as_data):
    corpus = WORDS.split()
    path = write_texts(tmp_path / "corpus.txt", corpus)
    checked = quantize(embedder, output, "--trim-vocabulary", path, *["--data", path] * as_data)["agreement"]
    assert checked["rows"] == checked["changed"] == len(corpus) // 5
    assert json_lines("run", output, *corpus) == json_lines("run", embedder, *corpus)


@pytest.mark.parametrize(
    "task", ["question-answering", "multiple-choice", "token-classification", "fill-mask"]
)
def test_a_corpus_checks_every_task(tmp_path, texts, output, task):
    source = export(write_checkpoint(tmp_path / "checkpoint", task=task), tmp_path / "float.tflite")
    assert quantize(source, output, "--trim-vocabulary", texts)["agreement"]["rows"] == 16


def test_auto_counts_a_repeated_row_once(embedder, tmp_path, output):
    data = write_texts(tmp_path / "data.txt", sentences(30) * 5)
    result = quantize(embedder, output, "--quantize", "auto", "--data", data, "--max-drop", 20)
    assert result["search"]["rows"] == result["agreement"]["rows"] == 15


def test_auto_takes_new_rows_after_a_choice_is_turned_down(tmp_path, output):
    """The budget lies between the two halves' losses, so the first choice passes only the search."""
    source = dense_graph(tmp_path / "in.tflite")
    for seed in range(8):
        rows = [{"in0": row} for row in generator(seed).standard_normal((3000, 1, 32)).round(1)]
        flags = [
            "--quantize",
            "auto",
            "--data",
            write_json_lines(tmp_path / "data.jsonl", rows),
            "--max-drop",
        ]
        first = quantize(source, output, *flags, 9)
        if first["search"]["drop"] < first["agreement"]["drop"]:
            break
    result = quantize(source, output, *flags, (first["search"]["drop"] + first["agreement"]["drop"]) / 2)
    assert result["layers"] != first["layers"] and result["search"]["rows"] == 1000
    assert result["agreement"]["data"] == "held-out rows that the search never saw"


def test_rows_without_entities_do_not_hide_a_tagger_that_finds_none(tmp_path):
    source = export(
        write_checkpoint(tmp_path / "model", task="token-classification"), tmp_path / "float.tflite"
    )
    model = read_model(source)
    bias = [t for t in model.subgraphs[0].tensors if t.name.endswith(b"classifier.bias")][0]
    outside = np.zeros(bias.shape, "float32")
    outside[0] = 100
    model.buffers[bias.buffer].data = outside.view(np.uint8)
    blind = write_model(model, tmp_path / "blind.tflite")
    texts = sentences(5) + ["\u200b"] * 95
    assert not any(line["entities"] for line in json_lines("run", blind, *texts[:5]))
    data = write_json_lines(tmp_path / "data.jsonl", [{"text": text} for text in texts])
    assert json_lines("compare", source, blind, "--data", data)[1]["agreement"] == 0
