"""Files that other people's converters wrote give their owners' values, or else LiteRT's."""

import json

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from support.cli import error_of, json_lines, scores_by_label
from support.data import FIXTURES, shared
from support.litert import LiteRT
from support.small_graphs import Op, SmallGraph, Tensor, fed, run_tensors

NEED_MEDIAPIPE = {"language_detector", "sentencepiece_ragged_embedder", "unknown_custom_op"}

# Flat output position to value, when flat input element i is (7i + 3) mod 50.
RAMP_OUTPUTS = {
    "text/movie_review_no_metadata": {0: 0.6993514, 1: 0.3006486},
    "text/imdb_toco_float_ids": {0: 0.6084533, 1: 0.3915468},
    "text/spam_toco_uint8_hybrid": {0: 0.9683152, 1: 0.03168478},
    "text/sms_keras3_float": {3: 1.0, 1: 9.469964e-11},
    "other/resnet8_float": {8: 0.8217927, 1: 0.1721036, 9: 0.006103865},
}


def model_path(name):
    return shared(f"models/tflite/{name}.tflite")


def ramp(detail):
    return (
        ((7 * np.arange(np.prod(detail["shape"])) + 3) % 50).reshape(detail["shape"]).astype(detail["dtype"])
    )


def seeded(detail, random):
    """Ids for text models, any value for 8-bit inputs, and values near 1 for the rest."""
    type, shape = np.dtype(detail["dtype"]), detail["shape"]
    if type.itemsize == 1:
        return random.integers(np.iinfo(type).min, np.iinfo(type).max, shape, type, endpoint=True)
    if type.kind == "i":
        return random.integers(0, 8, shape, type)
    return random.uniform(0, 40 if len(shape) == 2 else 1, shape).astype(type)


def assert_same_outputs(actual, expected, name):
    assert actual.keys() == expected.keys(), name
    for key, values in expected.items():
        assert actual[key].shape == values.shape, name
        np.testing.assert_allclose(
            actual[key], values, 0, 1e-4 if values.dtype.kind == "f" else 1, err_msg=name
        )


@pytest.mark.models
@pytest.mark.parametrize("name", RAMP_OUTPUTS)
def test_published_values_for_a_ramp(name):
    feeds = {key: ramp(detail) for key, detail in LiteRT(model_path(name)).inputs.items()}
    (output,) = run_tensors(model_path(name), feeds).values()
    for position, value in RAMP_OUTPUTS[name].items():
        assert output.flat[position] == pytest.approx(value, abs=1e-4)


@pytest.mark.models
def test_every_file_matches_litert():
    paths = [
        path for path in sorted(shared("models/tflite").glob("*/*.tflite")) if path.stem not in NEED_MEDIAPIPE
    ]
    assert len(paths) >= 22
    random = np.random.default_rng(0)
    for path in paths:
        litert = LiteRT(path)
        for _ in range(3):
            feeds = {key: seeded(detail, random) for key, detail in litert.inputs.items()}
            assert_same_outputs(run_tensors(path, feeds), litert.run(feeds), path.name)


@pytest.mark.models
@pytest.mark.parametrize("name", ["other/toy_transformer_two_signatures", "other/weight_sharing_fcs"])
def test_every_signature_matches_litert(name):
    interpreter, random = Interpreter(str(model_path(name))), np.random.default_rng(1)
    assert len(interpreter.get_signature_list()) == 2
    for key in interpreter.get_signature_list():
        runner = interpreter.get_signature_runner(key)
        feeds = {input: seeded(detail, random) for input, detail in runner.get_input_details().items()}
        assert_same_outputs(run_tensors(model_path(name), feeds, "--signature", key), runner(**feeds), key)


@pytest.mark.models
def test_texts_get_mediapipes_answers():
    for name, cases in json.loads(shared("models/tflite/expected_mediapipe.json").read_text()).items():
        texts = [case["text"] for case in cases]
        flags = ["--top-k", 200] if "scores" in cases[0] else []
        answers = json_lines("run", shared(f"models/tflite/text/{name}"), *texts, *flags)
        for case, answer in zip(cases, answers, strict=True):
            if "embedding" in case:
                # The file gives seven digits, of values that reach 1400.
                assert answer["embedding"] == pytest.approx(case["embedding"], abs=1e-4, rel=1e-6), case[
                    "text"
                ]
            else:
                scores = scores_by_label(answer)
                assert {label: scores[label] for label in case["scores"]} == pytest.approx(
                    case["scores"], abs=1e-4
                )


def test_an_unknown_custom_operator_is_named(tmp_path):
    unknown = Op("StringToBools", [fed([""])], [Tensor("int32")], b"")
    assert "StringToBools" in error_of("run", SmallGraph([unknown], tmp_path / "model.tflite").path, "hello")


@pytest.mark.parametrize("family", ["bert", "modernbert"])
@pytest.mark.parametrize("fuse", ["0", "1"])
def test_litert_torch_encoder_matches_pytorch(family, fuse):
    path = FIXTURES / "litert_torch" / f"{family}.tflite"
    for case in json.loads(path.with_suffix(".json").read_text()):
        (logits,) = run_tensors(path, case["inputs"], env={"TEXTLITE_FUSE": fuse}).values()
        np.testing.assert_allclose(logits, case["logits"], rtol=0, atol=1e-4)
