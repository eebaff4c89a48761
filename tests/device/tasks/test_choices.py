"""`run --choice` and `--explain`, beside stock LiteRT. The conformance set has the plainest cases."""

import numpy as np
import pytest
from scipy.special import logit
from support.checkpoints import write_checkpoint
from support.cli import error_of, json_lines, textlite
from support.exports import export
from support.task_oracles import close_to
from support.tiny_tasks import encode, litert_outputs
from support.tiny_tasks import tiny as tiny
from support.zero_shot import expected_evidence, name_labels, ranked_choices, zero_shot_scores

TEXT = "the film is not very good"
CHOICES = ["a film", "very bad", "who"]
FLAGS = [f"--choice={choice}" for choice in CHOICES]


def inference_checkpoint(folder, labels=("ENTAILMENT", "neutral", "contradiction")):
    return name_labels(write_checkpoint(folder), labels)


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize(
    "labels, entailment",
    [(["ENTAILMENT", "neutral", "no"], 0), (["not_entailment", "neutral", "entails"], 2)],
)
def test_zero_shot(labels, entailment, multi_label, tmp_path):
    checkpoint = inference_checkpoint(tmp_path / "nli", labels)
    bare = export(checkpoint, tmp_path / "bare")
    expected = ranked_choices(
        CHOICES, zero_shot_scores(bare, TEXT, CHOICES, entailment, multi_label=multi_label)
    )
    for model in [bare, export(checkpoint, tmp_path / "model.tflite", "--sequence-length", 40)]:
        assert json_lines("run", model, TEXT, *FLAGS, *["--multi-label"] * multi_label) == [
            close_to(expected, 1e-4)
        ]


def test_an_integer_model_has_logits_too(tmp_path):
    checkpoint = inference_checkpoint(tmp_path / "nli")
    (tmp_path / "pairs.csv").write_text(
        "text,pair\n" + "".join(f"{TEXT},This example is {c}.\n" for c in CHOICES * 9)
    )
    flags = ["--quantize", "int8x16", "--calibration-dataset", tmp_path / "pairs.csv", "--max-drop", 100]
    model = export(checkpoint, tmp_path / "model.tflite", *flags)
    expected = zero_shot_scores(export(checkpoint, tmp_path / "bare"), TEXT, CHOICES, 0)
    labels = sorted(json_lines("run", model, TEXT, *FLAGS)[0]["labels"], key=lambda label: label["index"])
    assert [label["score"] for label in labels] == pytest.approx(expected, abs=0.03)
    assert list(json_lines("run", model, TEXT, "--raw")[0]["outputs"]) == ["probability"]


@pytest.mark.parametrize(
    "name, contents",
    [
        ("a.txt", "a film\nvery bad\nwho"),
        ("b.txt", "\ufeffa film \r\n\r\nvery bad\r\nwho\r\n"),
        ("c.csv", "id,text\n1,a film\n2,very bad\n3,who\n"),
        ("d.csv", "label\na film\nvery bad\nwho\n"),
        ("e.json", '["a film", "very bad", "who"]'),
    ],
)
def test_choices_from_a_file(tiny, name, contents, tmp_path):
    model = tiny("feature-extraction")
    (tmp_path / name).write_bytes(contents.encode())

    def embed(text):
        vector = litert_outputs(model, encode(text))["embedding"]
        return vector / np.linalg.norm(vector)

    expected = [
        ranked_choices(CHOICES, [embed(text) @ embed(each) for each in CHOICES]) for text in [TEXT, "it"]
    ]
    assert json_lines("run", model, TEXT, "it", "--choices", tmp_path / name) == close_to(expected, 1e-4)


def test_bad_choices(tiny, tmp_path):
    embedder, classifier = tiny("feature-extraction"), tiny("text-classification")
    (tmp_path / "none.txt").write_text("\n \n")
    assert "template has no {}" in error_of("run", embedder, TEXT, *FLAGS, "--template", "about {label}")
    assert "none.txt" in error_of("run", embedder, TEXT, "--choices", tmp_path / "none.txt")
    assert "choice is empty" in error_of("run", embedder, TEXT, "--choice", " ")
    assert "--template needs choices" in textlite("run", embedder, TEXT, "--template", "{}", status=2).stderr
    assert "not both" in textlite("run", embedder, TEXT, *FLAGS, "--pair", "a", status=2).stderr
    assert "NLI" in error_of("run", embedder, TEXT, *FLAGS, "--multi-label")
    assert "cannot rank choices" in error_of("run", classifier, TEXT, *FLAGS)
    assert "no use for --explain" in error_of("run", embedder, TEXT, "--explain")


@pytest.mark.parametrize(
    "switch, preference",
    [
        ("multi-label", lambda scores, label: logit(scores[label])),
        ("regression", lambda scores, _: scores[0]),
    ],
)
def test_evidence_for_labels_that_do_not_compete(tiny, switch, preference):
    model = tiny("text-classification", switch=switch)
    expected = expected_evidence(
        TEXT, lambda text: litert_outputs(model, encode(text))["probability"].astype(float), preference
    )
    assert json_lines("run", model, TEXT, "--explain")[0]["evidence"] == close_to(expected, 1e-4)


def test_what_counts_as_a_word(tiny):
    text = "it's well-known?! 👩‍🔬👍🏽, 東京 cafe\u0301 404"
    words = ["it's", "well", "-", "known", "?!", "👩‍🔬👍🏽", ",", "東", "京", "cafe\u0301", "404"]
    evidence = json_lines("run", tiny("text-classification"), text, "--explain")[0]["evidence"]
    assert [
        text[word["start"] : word["end"]] for word in sorted(evidence, key=lambda word: word["start"])
    ] == words
    assert json_lines("run", tiny("text-classification"), "", "--explain")[0]["evidence"] == []


def test_the_word_that_decides_a_long_text(tmp_path):
    filler = ["please", "have", "a", "look", "at", "this"]
    rows = [
        f"{' '.join(filler[: index % 6])} {word} {' '.join(filler[index % 5 :])},{label}"
        for index in range(30)
        for word, label in [("refund", "billing"), ("parcel", "shipping")]
    ]
    (tmp_path / "rows.csv").write_text("\n".join(["text,label", *rows]))
    textlite("train", tmp_path / "rows.csv", tmp_path / "model.tflite")
    for word, label in [("refund", "billing"), ("parcel", "shipping")]:
        text = " ".join([*filler * 25, word, *filler * 200])
        (answer,) = json_lines("run", tmp_path / "model.tflite", text, "--explain")
        weights = {each["text"]: each["weight"] for each in answer["evidence"]}
        assert len(answer["evidence"]) <= 128
        assert max(weights, key=lambda each: abs(weights[each])) == word
        assert (weights[word] > 0) == (answer["labels"][0]["label"] == label)
