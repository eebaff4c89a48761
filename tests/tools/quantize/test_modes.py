"""What each mode promises about the file, on tiny encoders."""

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from support import mediapipe_tasks
from support.checkpoints import PAD_ID, token_row, write_checkpoint, write_sentence_model
from support.cli import json_lines, scores_by_label, textlite
from support.exports import export
from support.litert import LiteRT, read_model, run_litert
from support.quantized import SCHEMES, float_arithmetic, operands, quantize, relative_error, sentences


def feeds(tokens, length=None):
    padding = (0, (length or tokens) - tokens)
    ids = np.pad(token_row(tokens)[0], padding, constant_values=PAD_ID)[None]
    return {
        "input_ids": ids,
        "attention_mask": np.pad([1] * tokens, padding)[None],
        "token_type_ids": ids * 0,
    }


def embedding_error(reference, model):
    def vectors(path):
        return np.array([line["embedding"] for line in json_lines("run", path, *sentences(30, "test"))])

    return relative_error(vectors(reference), vectors(model))


@pytest.mark.parametrize(
    "scheme, types",
    [
        ("int8-dynamic", ["float32", "int8", "float32", "float32"]),
        ("int4", ["float32", "int4", "float32", "float32"]),
        ("int8", ["int8", "int8", "int32", "int8"]),
        ("int8x16", ["int16", "int8", "int32", "int16"]),
    ],
)
def test_the_layers_have_the_modes_types(classifier, texts, output, scheme, types):
    quantize(classifier, output, *SCHEMES[scheme], "--calibration-dataset", texts)
    assert next(found for name, found in operands(output) if name == "FULLY_CONNECTED") == types


@pytest.mark.parametrize("scheme", SCHEMES)
def test_the_bytes_depend_on_neither_run_nor_threads(classifier, texts, tmp_path, scheme):
    for threads in (1, 2):
        flags = [*SCHEMES[scheme], "--calibration-dataset", texts, "--threads", threads]
        textlite("quantize", classifier, tmp_path / f"{threads}.tflite", *flags)
    assert (tmp_path / "1.tflite").read_bytes() == (tmp_path / "2.tflite").read_bytes()


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("xnnpack", [True, False])
def test_padding_stays_masked_though_calibration_had_none(classifier, texts, output, scheme, xnnpack):
    quantize(classifier, output, *SCHEMES[scheme], "--calibration-dataset", texts)
    model = LiteRT(output, xnnpack)
    alone, padded = (model.run(feeds(9, length))["probability"] for length in (9, 60))
    unmasked = model.run({**feeds(9, 60), "attention_mask": np.ones((1, 60))})["probability"]
    assert np.abs(alone - padded).max() < 0.03 < np.abs(alone - unmasked).max()


def test_calibration_ignores_padding(tmp_path, texts):
    """A padding token with huge values must not change a range, even where length equals width."""
    folder = write_checkpoint(tmp_path / "checkpoint")
    weights = load_file(folder / "model.safetensors")
    table = weights["bert.embeddings.word_embeddings.weight"]

    def scales(name):
        save_file(weights, folder / "model.safetensors")
        flags = ["--quantize", "int8x16", "--calibration-dataset", texts, "--sequence-length", table.shape[1]]
        graph = read_model(export(folder, tmp_path / name, *flags)).subgraphs[0]
        return {
            t.name: t.quantization.scale[0]
            for t in graph.tensors
            if b"layer." in t.name and t.quantization and t.quantization.scale is not None
        }

    before = scales("before.tflite")
    table[PAD_ID, 0] = 8
    assert len(before) > 50 and scales("after.tflite") == pytest.approx(before, rel=1e-4)


@pytest.mark.parametrize("mode", ["int8", "int8x16"])
def test_an_integer_only_export_is_fixed_and_says_what_suits_a_cpu(checkpoint, texts, output, mode):
    result = textlite("export", "-m", checkpoint, "--quantize", mode, "--calibration_dataset", texts, output)
    assert "int8-dynamic" in result.stderr and "agreement with float" in result.stdout
    assert not float_arithmetic(output)
    assert [list(detail["shape_signature"]) for detail in LiteRT(output).inputs.values()] == [[1, 128]] * 3


def test_the_fallback_lists_what_stays_in_float(classifier, texts, output):
    listed = quantize(classifier, output, *SCHEMES["int8-fallback"], "--calibration-dataset", texts)
    assert {"SOFTMAX", "GELU", "RSQRT"} <= set(listed["float_operators"]) <= float_arithmetic(output)
    softmaxes = [name for name, _ in operands(output) if name == "SOFTMAX"]
    assert listed["float_operators"]["SOFTMAX"] == len(softmaxes)


@pytest.mark.parametrize("scheme", ["int8", "int8-fallback", "int8x16"])
@pytest.mark.parametrize("type_name", ["int8", "uint8", "int16"])
def test_the_boundary_moves_but_ids_stay_integers(classifier, texts, output, scheme, type_name):
    flags = ["--inputs-type", type_name, "--outputs-type", type_name, "--calibration-dataset", texts]
    quantize(classifier, output, *SCHEMES[scheme], *flags)
    model = LiteRT(output)
    assert {detail["dtype"] for detail in model.inputs.values()} == {np.int32}
    stored = model.run(feeds(12))["probability"]
    scale, zero_point = model.outputs["probability"]["quantization"]
    assert stored.dtype == type_name
    expected = run_litert(classifier, feeds(12))["probability"]
    np.testing.assert_allclose((stored.astype(int) - zero_point) * scale, expected, atol=0.1)


def test_outlier_channels_do_not_ruin_int8(tmp_path, texts, output):
    """Scaling a norm's channel up and the weights that read it down leaves int8 no range for the rest."""
    folder = write_sentence_model(tmp_path / "checkpoint")
    weights = load_file(folder / "model.safetensors")
    for name, value in weights.items():
        if name.endswith(("attention.output.LayerNorm.weight", "attention.output.LayerNorm.bias")):
            value[3] *= 60
        if name.endswith("intermediate.dense.weight"):
            value[:, 3] /= 60
    save_file(weights, folder / "model.safetensors")
    source = export(folder, tmp_path / "float.tflite")
    quantize(source, output, *SCHEMES["int8-fallback"], "--calibration-dataset", texts)
    assert any(t.name.endswith(b"/shrink") for t in read_model(output).subgraphs[0].tensors)
    assert embedding_error(source, output) < 0.05


def test_calibration_makes_int4_more_accurate(tmp_path, texts):
    source = export(write_sentence_model(tmp_path / "checkpoint"), tmp_path / "float.tflite")
    quantize(source, tmp_path / "plain.tflite", "--quantize", "int4")
    quantize(source, tmp_path / "calibrated.tflite", "--quantize", "int4", "--calibration-dataset", texts)
    assert embedding_error(source, tmp_path / "calibrated.tflite") < embedding_error(
        source, tmp_path / "plain.tflite"
    )


@pytest.mark.parametrize("family, task", [("albert", "text-classification"), ("bert", "fill-mask")])
@pytest.mark.parametrize("scheme", ["int8-dynamic", "int8", "int8x16"])
def test_shared_and_tied_weights_are_stored_once(tmp_path, texts, output, family, task, scheme):
    def matrices(path):
        tensors = read_model(path).subgraphs[0].tensors
        return {t.buffer for t in tensors if t.buffer and len(t.shape) == 2 and min(t.shape) > 2}

    source = export(write_checkpoint(tmp_path / "checkpoint", family, task), tmp_path / "float.tflite")
    quantize(source, output, *SCHEMES[scheme], "--calibration-dataset", texts)
    assert len(matrices(output)) == len(matrices(source))


@pytest.mark.parametrize("scheme", SCHEMES)
def test_mediapipe_loads_the_classifier_and_the_embedder(checkpoint, tmp_path, texts, scheme):
    flags, text = [*SCHEMES[scheme], "--calibration-dataset", texts], "this film is very good"
    model = export(checkpoint, tmp_path / "classifier.tflite", *flags)
    ours = scores_by_label(json_lines("run", model, text)[0])
    assert mediapipe_tasks.classify(model, [text])[0] == pytest.approx(ours, abs=0.08)

    model = export(write_sentence_model(tmp_path / "sentences"), tmp_path / "embedder.tflite", *flags)
    ours = np.array(json_lines("run", model, text)[0]["embedding"])
    assert relative_error(ours, mediapipe_tasks.embed(model, [text])[0]) < 0.08
