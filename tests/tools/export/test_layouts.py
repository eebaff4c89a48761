"""What an export writes: names, types, shapes, and a graph that LiteRT can delegate."""

import re

import numpy as np
import pytest
from support import checkpoints
from support.checkpoint_cases import FAMILIES
from support.cli import ROOT, error_of, json_lines, scores_by_label, textlite
from support.exports import export, run_tensors
from support.litert import LiteRT, read_model

TEXT_INPUTS = ["input_ids", "attention_mask", "token_type_ids"]


@pytest.fixture(scope="module")
def distilbert(tmp_path_factory):
    return checkpoints.write_checkpoint(tmp_path_factory.mktemp("distilbert"), "distilbert")


def inputs_of(model):
    details = LiteRT(model).interpreter.get_input_details()
    return [
        (
            detail["name"],
            detail["index"],
            detail["dtype"],
            list(detail["shape"]),
            list(detail["shape_signature"]),
        )
        for detail in details
    ]


def test_one_file_takes_three_resizable_int32_inputs(distilbert, tmp_path):
    model = export(distilbert, tmp_path / "model.tflite")
    assert inputs_of(model) == [
        (name, index, np.int32, [1, 128], [1, -1]) for index, name in enumerate(TEXT_INPUTS)
    ]
    assert read_model(model).signatureDefs[0].signatureKey == b"serving_default"
    assert [path.name for path in tmp_path.iterdir()] == ["model.tflite"]


def test_a_folder_is_as_optimum_wrote_it(distilbert, tmp_path):
    folder = tmp_path / "new" / "folder"
    flags = ["--task", "text-classification", "--sequence_length", 16, "--batch_size", 2, "--atol", "1e-4"]
    textlite("export", "--model", distilbert, *flags, "--cache_dir", tmp_path, f"{folder}/")
    assert sorted(path.name for path in folder.iterdir()) == [
        "config.json",
        "model.tflite",
        "tokenizer.json",
        "tokenizer_config.json",
    ]
    assert (folder / "config.json").read_bytes() == (distilbert / "config.json").read_bytes()
    model = folder / "model.tflite"
    assert inputs_of(model) == [
        (name, index, np.int64, [2, 16], [2, 16]) for index, name in enumerate(TEXT_INPUTS[:2])
    ]
    assert read_model(model).signatureDefs[0].signatureKey == b"model"


@pytest.mark.parametrize("family", ["bert", "distilbert", "roberta", "big_bird"])
def test_both_layouts_give_the_same_answer_to_a_pair(family, tmp_path):
    checkpoint = checkpoints.write_checkpoint(tmp_path / "checkpoint", family)

    def scores(output):
        (answer,) = json_lines(
            "run", export(checkpoint, tmp_path / output), "a good film", "--pair", "not bad"
        )
        return scores_by_label(answer)

    assert scores("model.tflite") == pytest.approx(scores("folder"), abs=1e-5)


def test_question_answering_is_stored_as_long_as_the_model_allows(tmp_path):
    checkpoint = checkpoints.write_checkpoint(tmp_path / "checkpoint", "roberta", "question-answering")
    assert inputs_of(export(checkpoint, tmp_path / "model.tflite"))[0][3] == [1, 158]


def test_a_picture_has_its_channels_where_each_layout_says(tmp_path):
    checkpoint = checkpoints.write_checkpoint(tmp_path / "checkpoint", "resnet", "image-classification")
    flags = ["--width", 40, "--height", 24, "--num_channels", 3]
    assert inputs_of(export(checkpoint, tmp_path / "model.tflite", *flags))[0][3] == [1, 24, 40, 3]
    assert inputs_of(export(checkpoint, tmp_path / "folder", *flags))[0][3] == [1, 3, 24, 40]
    assert (tmp_path / "folder" / "preprocessor_config.json").is_file()


@pytest.mark.parametrize("family", ["distilbert", "roberta", "deberta-v2"])
def test_the_graph_cuts_an_input_that_is_too_long(family, tmp_path):
    model = export(checkpoints.write_checkpoint(tmp_path / "checkpoint", family), tmp_path / "model.tflite")
    ids = np.arange(500)[None] % 90 + 5
    limit = 158 if family == "roberta" else 160
    feeds = [
        dict(zip(TEXT_INPUTS, [part, np.ones_like(part), np.zeros_like(part)], strict=True))
        for part in (ids, np.hstack([ids[:, : limit - 1], ids[:, -1:]]))  # the cut keeps the closing token
    ]
    for whole, cut in [run_tensors(model, feeds), map(LiteRT(model).run, feeds)]:
        np.testing.assert_allclose(whole["probability"], cut["probability"], atol=1e-6)


@pytest.mark.parametrize("flags", [[], ["--sequence-length", 24], ["--quantize", "int8-dynamic"]])
@pytest.mark.parametrize("family", ["bert", "mpnet", "roformer", "mobilebert", "modernbert", "big_bird"])
def test_xnnpack_takes_everything_but_the_integer_work(family, flags, tmp_path):
    model = export(
        checkpoints.write_checkpoint(tmp_path / "checkpoint", family), tmp_path / "model.tflite", *flags
    )
    litert = LiteRT(model)
    assert not {"FULLY_CONNECTED", "BATCH_MATMUL", "SOFTMAX", "MEAN", "RSQRT", "GELU", "TRANSPOSE"} & set(
        litert.undelegated()
    )
    delegates = [node for node in litert.interpreter._get_ops_details() if node["op_name"] == "DELEGATE"]
    assert len(delegates) == 1


def test_the_same_checkpoint_gives_the_same_bytes_anywhere(distilbert, tmp_path):
    twin = checkpoints.write_checkpoint(tmp_path / "twin", "distilbert")
    first = export(distilbert, tmp_path / "first.tflite", "--quantize", "int8-dynamic")
    textlite("export", "-m", twin, "--quantize", "int8-dynamic", "--threads", 2, tmp_path / "second.tflite")
    assert first.read_bytes() == (tmp_path / "second.tflite").read_bytes()


@pytest.mark.parametrize("family", ["resnet", "modernbert", "mpnet"])
def test_folded_constants_do_not_depend_on_the_instruction_set(tmp_path, family):
    """These fold batch norms, sines and a table of biases. DeBERTa's matrix products do depend on it."""
    checkpoint = checkpoints.write_checkpoint(tmp_path / family, family, "feature-extraction")
    usual = export(checkpoint, tmp_path / "usual.tflite", "--sequence-length", 16)
    scalar = tmp_path / "scalar.tflite"
    textlite("export", "-m", checkpoint, "--sequence-length", 16, scalar, env={"TEXTLITE_ISA": "scalar"})
    assert usual.read_bytes() == scalar.read_bytes()


def test_the_report_gives_the_size_and_the_difference(distilbert, tmp_path):
    model = tmp_path / "model.tflite"
    assert "difference" in textlite("export", "-m", distilbert, model).stdout
    (report,) = json_lines("export", "-m", distilbert, "--quantize", "int8-dynamic", model)
    assert (report["bytes"], report["task"], report["input_shape"]) == (
        model.stat().st_size,
        "text-classification",
        [1, -1],
    )
    assert 0 < report["max_difference"] < 0.1


def test_a_checkpoint_without_a_tokenizer_gives_a_bare_graph(tmp_path):
    checkpoint = checkpoints.write_checkpoint(tmp_path / "checkpoint")
    for path in checkpoint.glob("tokenizer*"):
        path.unlink()
    assert "no tokenizer" in textlite("export", "-m", checkpoint, tmp_path / "model.tflite").stderr
    feed = dict.fromkeys(TEXT_INPUTS, ((1, 1, 1),))
    assert run_tensors(tmp_path / "model.tflite", [feed])[0]["probability"].sum() == pytest.approx(1)


def test_a_flag_without_effect_is_pointed_out(distilbert, tmp_path):
    assert (
        "--width has no effect"
        in textlite("export", "-m", distilbert, "--width", 9, tmp_path / "model.tflite").stderr
    )


def documented_tasks():
    """From the table in docs/reference/checkpoints.md, model type to its tasks."""
    page = (ROOT / "docs/reference/checkpoints.md").read_text()
    rows = re.search(r"^\| `model_type` .*?\n\n", page, re.MULTILINE | re.DOTALL)[0].strip().splitlines()[2:]
    cells = [[re.findall("`(.+?)`", cell) for cell in row.split("|")[1:3]] for row in rows]
    return {family: set(tasks) for families, tasks in cells for family in families}


def test_the_docs_list_the_families_and_tasks_that_the_code_has(tmp_path):
    documented = documented_tasks()
    checkpoints.write_json(tmp_path / "unknown" / "config.json", {"model_type": "unknown"})
    message = error_of("export", "-m", tmp_path / "unknown", tmp_path / "model.tflite")
    assert set(documented) == set(message.split("exports these:")[1].replace(",", " ").split())
    assert documented.pop("new") == documented["gte"]
    assert documented.pop("model2vec") == {"feature-extraction"}
    # test_families.py exports each of these; here, the other tasks must be refused.
    assert documented == {name: set(family.heads) for name, family in FAMILIES.items()}
    for family, tasks in documented.items():
        checkpoint = checkpoints.write_checkpoint(tmp_path / family, family, "feature-extraction")
        for task in set().union(*documented.values()) - tasks:
            assert f"{family} models have none" in error_of(
                "export", "-m", checkpoint, "--task", task, tmp_path / "model.tflite"
            )
