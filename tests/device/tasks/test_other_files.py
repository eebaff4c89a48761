"""Files that other tools wrote: text by their own metadata, tensors by --tensors."""

import copy
import json

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from PIL import Image
from support import mediapipe_tasks
from support.checkpoints import TOKENS
from support.cli import error_of, json_lines, scores_by_label, textlite
from support.data import shared
from support.exports import run_tensors
from support.litert import LiteRT, read_model, write_model
from support.small_graphs import bag_of_tokens
from support.tiny_tasks import sentence
from support.tiny_tasks import tiny as tiny


def real_file(name):
    return shared(f"models/tflite/{name}.tflite")


@pytest.mark.models
@pytest.mark.parametrize(
    "name",
    [
        "avgword_regex_classifier",
        "avgword_label_classifier",
        "comment_spam",
        "avgword_embedder",
        "sentencepiece_ragged_embedder",
        "language_detector",
    ],
)
def test_mediapipes_values(name):
    cases = json.loads(shared("models/tflite/expected_mediapipe.json").read_text())[f"{name}.tflite"]
    lines = json_lines("run", real_file(f"text/{name}"), *(case["text"] for case in cases), "--top-k", 3)
    for case, line in zip(cases, lines, strict=True):
        if "scores" in case:
            assert scores_by_label(line) == pytest.approx(case["scores"], abs=1e-4)
        else:
            assert line["embedding"] == pytest.approx(case["embedding"], abs=1e-4, rel=1e-5)


@pytest.mark.models
def test_the_files_own_threshold_applies_by_default():
    model, texts = real_file("text/language_detector"), ["分久必合合久必分", "To be, or not to be"]
    lines = json_lines("run", model, *texts)
    for line, expected in zip(lines, mediapipe_tasks.detect_language(model, texts), strict=True):
        assert scores_by_label(line) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("flags", [(), ("--sequence-length", 20)])
def test_the_mediapipe_tokenizer_gives_what_an_app_sees(tiny, flags):
    model, texts = (
        tiny("text-classification", *flags),
        ["", "The Café is GOOD", "a [SEP] 猫", sentence(0, 300)],
    )
    lines = json_lines("run", model, *texts, "--tokenizer", "mediapipe")
    for line, expected in zip(lines, mediapipe_tasks.classify(model, texts), strict=True):
        assert scores_by_label(line) == pytest.approx(expected, abs=1e-4)
    assert lines[2] != json_lines("run", model, texts[2])[0]
    assert lines[3]["truncated"]


def test_a_bert_classifier_with_score_calibration(tiny, tmp_path):
    bare = read_model(tiny("text-classification", "--sequence-length", 16))
    bare.metadata = []
    (tmp_path / "vocab.txt").write_text("\n".join(TOKENS))
    (tmp_path / "labels.txt").write_text("a\nb\nc")
    (tmp_path / "sigmoids.txt").write_text("0.9,2,0.5\n\n1,0.7,-1,0.01")
    model = tmp_path / "described.tflite"
    textlite(
        *("metadata", write_model(bare, tmp_path / "bare.tflite"), model),
        *("--labels", tmp_path / "labels.txt", "--bert-vocab", tmp_path / "vocab.txt"),
        *("--ids-name", "input_ids", "--mask-name", "attention_mask", "--segment-name", "token_type_ids"),
        *("--score-calibration", tmp_path / "sigmoids.txt", "--score-transform", "log"),
        *("--default-score", 0.05, "--score-threshold", 0.06),
    )
    texts = ["", "The Café is GOOD", sentence(0, 30)]
    for line, expected in zip(
        json_lines("run", model, *texts), mediapipe_tasks.classify(model, texts), strict=True
    ):
        assert scores_by_label(line) == pytest.approx(expected, abs=1e-4)
        assert expected and "b" not in expected


@pytest.mark.models
def test_of_three_strings_the_response_gets_the_text(tmp_path):
    original = real_file("text/sentencepiece_ragged_embedder")
    model = read_model(original)
    graph = model.subgraphs[0]
    (text_input,) = graph.inputs
    graph.inputs = [len(graph.tensors), len(graph.tensors) + 1, text_input]
    graph.tensors += [copy.copy(graph.tensors[text_input]) for _ in range(2)]
    for index, name in zip(graph.inputs, ["inp_text", "res_context", "res_text"], strict=True):
        graph.tensors[index].name = name
    model.signatureDefs = []
    three = write_model(model, tmp_path / "three.tflite")
    assert json_lines("run", three, "good movie") == json_lines("run", original, "good movie")


def test_the_mediapipe_tokenizer_answers_questions(tiny):
    arguments = [
        "run",
        tiny("question-answering", "--target", "mediapipe"),
        "who is it",
        "--context",
        "It was Ada, in the film.",
    ]
    assert json_lines(*arguments, "--tokenizer", "mediapipe") == json_lines(*arguments)


@pytest.mark.models
@pytest.mark.parametrize(("name", "tolerance"), [("float", 1e-4), ("uint8", 3 / 256)])
def test_an_image_classifier(tmp_path, name, tolerance):
    model = real_file(f"other/mobilenet_v1_025_toco_{name}")
    Image.linear_gradient("L").resize((224, 224)).convert("RGB").save(tmp_path / "picture.png")
    (expected,) = mediapipe_tasks.classify_images(model, [tmp_path / "picture.png"])
    for label, score in scores_by_label(
        json_lines("run", model, "--image", tmp_path / "picture.png")[0]
    ).items():
        assert score == pytest.approx(expected[label], abs=tolerance)


def ramp(detail):
    return (
        ((7 * np.arange(np.prod(detail["shape"])) + 3) % 50).reshape(detail["shape"]).astype(detail["dtype"])
    )


@pytest.mark.models
@pytest.mark.parametrize(
    ("name", "tolerance"),
    [
        ("text/sms_keras3_float", 1e-4),
        ("other/resnet8_int8", 1),
        ("other/reshape_with_empty_shape", 0),
    ],
)
def test_tensors(name, tolerance):
    peer = LiteRT(real_file(name))
    feeds = {name: ramp(detail) for name, detail in peer.inputs.items()}
    outputs = run_tensors(real_file(name), [feeds])[0]
    for output, expected in peer.run(feeds).items():
        assert np.shape(outputs[output]) == expected.shape
        np.testing.assert_allclose(outputs[output], expected, atol=tolerance)


@pytest.mark.models
def test_each_signature():
    model = real_file("other/toy_transformer_two_signatures")
    peer = Interpreter(str(model))
    assert len(peer.get_signature_list()) == 2
    for signature in peer.get_signature_list():
        runner = peer.get_signature_runner(signature)
        feeds = {name: ramp(detail) for name, detail in runner.get_input_details().items()}
        line = json.dumps({name: values.tolist() for name, values in feeds.items()})
        outputs = json_lines("run", model, "--tensors", "-", "--signature", signature, stdin=line)[0][
            "outputs"
        ]
        for name, expected in runner(**feeds).items():
            np.testing.assert_allclose(outputs[name], expected, atol=1e-4, rtol=1e-4)


def test_a_signature_is_chosen_by_name(tiny, tmp_path):
    model = read_model(tiny("text-classification"))
    model.subgraphs.append(copy.deepcopy(model.subgraphs[0]))
    model.signatureDefs.append(copy.deepcopy(model.signatureDefs[0]))
    second, logits = model.signatureDefs[1], model.subgraphs[1].operators.pop().inputs[0]
    second.signatureKey, second.subgraphIndex, second.outputs[0].tensorIndex = "logits", 1, logits
    model.subgraphs[1].outputs = [logits]
    path = write_model(model, tmp_path / "two.tflite")
    feeds = {"input_ids": [[0, 9, 2]], "attention_mask": [[1, 1, 1]], "token_type_ids": [[0, 0, 0]]}
    for signature in ["serving_default", "logits"]:
        runner = Interpreter(str(path)).get_signature_runner(signature)
        expected = runner(**{name: np.int32(values) for name, values in feeds.items()})["probability"]
        (line,) = json_lines("run", path, "--tensors", "-", "--signature", signature, stdin=json.dumps(feeds))
        np.testing.assert_allclose(line["outputs"]["probability"], expected, atol=1e-4)


def test_tensors_as_users_write_them(tiny):
    model = tiny("text-classification")
    nested = {"input_ids": [[0, 9, 2]], "attention_mask": [[1, 1, 1]], "token_type_ids": [[0, 0, 0]]}
    flat = {name: values[0] for name, values in nested.items()}
    expected = LiteRT(model).run(nested)["probability"]
    for text in (json.dumps(flat), json.dumps(nested, indent=2), f"\ufeff{json.dumps(nested)}\r\n\r\n"):
        (line,) = json_lines("run", model, "--tensors", "-", stdin=text)
        np.testing.assert_allclose(line["outputs"]["probability"], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        ('"input_ids": [[0, 2], [0]]', "rows differ in length"),
        ('"input_ids": [[[0, 2]]]', "the model takes [1, -1]"),
        ('"input_ids": [[0, 2.5]]', "whole numbers"),
        ('"input_ids": [[0, "a"]]', "not a string"),
        ('"input_ids": [[0, 9999]]', "9999"),
        ('"tokens": [[0, 2]]', 'it has "input_ids", "attention_mask"'),
        ('"attention_mask": [[1, 1]]', '"input_ids" is missing'),
        ("", "one JSON object a line"),
    ],
)
def test_bad_tensors(tiny, ids, message):
    line = f'{{{ids}, "attention_mask": [[1, 1]], "token_type_ids": [[0, 0]]}}'
    error = error_of("run", tiny("text-classification"), "--tensors", "-", stdin=line)
    assert "line 1" in error and message in error


def test_a_model_without_a_tokenizer_says_what_to_do(tmp_path):
    error = error_of("run", bag_of_tokens(tmp_path / "bare.tflite", names=["words"], rows=9), "a text")
    assert "textlite metadata" in error and "--tensors" in error


def test_a_damaged_manifest(tiny, tmp_path):
    model = read_model(tiny("text-classification", folder=True))
    (entry,) = [entry for entry in model.metadata if entry.name == b"TEXTLITE_MANIFEST"]
    buffer = model.buffers[entry.buffer]
    buffer.data = np.concatenate([np.uint8([255] * 4), buffer.data[4:]])
    assert "is damaged" in error_of("run", write_model(model, tmp_path / "bad.tflite"), "a")
