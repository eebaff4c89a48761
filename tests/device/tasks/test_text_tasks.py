"""Each task from the text to the answer, against `tokenizers` and stock LiteRT."""

import json

import numpy as np
import pytest
from scipy.special import expit, softmax
from support.checkpoint_cases import LABELS, SENTENCES
from support.checkpoints import pytorch_embeddings, write_sentence_model
from support.cli import error_of, json_lines, scores_by_label, textlite
from support.exports import export
from support.task_oracles import (
    TAGGING_WINDOW,
    best_guesses,
    close_to,
    expected_answer,
    expected_choices,
    expected_entities,
)
from support.tiny_tasks import encode, litert_outputs, sentence
from support.tiny_tasks import tiny as tiny

CLASSES = LABELS["text-classification"]
POSITIONS = 160


@pytest.mark.parametrize(
    ("flags", "folder", "limit"),
    [
        ((), False, POSITIONS),
        ((), True, POSITIONS),
        (("--sequence-length", 24), False, 24),
        (("--sequence-length", 24, "--batch-size", 3), True, 24),
        (("--batch-size", 2), False, POSITIONS),
    ],
)
def test_classification_in_every_layout(tiny, flags, folder, limit):
    model = tiny("text-classification", *flags, folder=folder)
    texts = ["", "good", "bad", *(sentence(words, words) for words in (3, 9, 9, 30, 400))]
    for pair in (None, "it is not a film"):
        lines = json_lines("run", model, *texts, *(["--pair", pair] if pair else []))
        for text, line in zip(texts, lines, strict=True):
            outputs = litert_outputs(model, encode(text, pair, max_length=limit))
            expected = softmax(outputs["logits"]) if folder else outputs["probability"]
            assert [entry["label"] for entry in line["labels"]] == [
                CLASSES[index] for index in np.argsort(-expected)
            ]
            assert scores_by_label(line) == close_to(dict(zip(CLASSES, expected, strict=True)))
            assert line.get("truncated", False) == (len(encode(text, pair).ids) > limit)


@pytest.mark.parametrize("folder", [False, True])
@pytest.mark.parametrize(
    ("switch", "activation"), [("multi-label", expit), ("regression", lambda logits: logits)]
)
def test_other_score_functions(tiny, switch, activation, folder):
    bare = tiny("text-classification", switch=switch, folder=True)
    expected = activation(litert_outputs(bare, encode("a good film"))["logits"])
    (line,) = json_lines("run", tiny("text-classification", switch=switch, folder=folder), "a good film")
    assert [entry["score"] for entry in line["labels"]] == close_to(sorted(expected, reverse=True))


def test_top_k_and_threshold(tiny):
    model = tiny("text-classification")
    labels = json_lines("run", model, "good")[0]["labels"]
    between = (labels[1]["score"] + labels[2]["score"]) / 2
    assert json_lines("run", model, "good", "--top-k", 1)[0]["labels"] == labels[:1]
    assert json_lines("run", model, "good", "--threshold", between)[0]["labels"] == labels[:2]


@pytest.mark.parametrize("mode", [(), ("--quantize", "int8-dynamic")])
def test_answers_depend_on_neither_neighbours_nor_threads(tiny, mode):
    model = tiny("text-classification", *mode)
    texts = [sentence(index, 1 + index % 23) for index in range(300)]
    lines = json_lines(
        "run", model, "--input", "-", "--no-header", "--threads", 1, stdin="\n".join(texts).replace(",", ".")
    )
    texts = [text.replace(",", ".") for text in texts]
    assert json_lines("run", model, *reversed(texts), "--threads", 3) == lines[::-1]
    assert json_lines("run", model, texts[200]) == [lines[200]]


def test_raw_outputs(tiny):
    model = tiny("question-answering", "--sequence-length", 32)
    (line,) = json_lines("run", model, "who", "--context", "it was ada", "--raw")
    for name, expected in litert_outputs(model, encode("who", "it was ada")).items():
        assert line["outputs"][name] == [close_to(expected.tolist())]


def test_prompts_and_similarity(tmp_path):
    model = export(write_sentence_model(tmp_path / "checkpoint", "prompt"), tmp_path / "model.tflite")
    for prompt, prefix in [("passage", "it is "), ("not a ", "not a "), ("", "")]:
        (line,) = json_lines("run", model, "good film", "--prompt", prompt)
        assert line["embedding"] == close_to(
            litert_outputs(model, encode(prefix + "good film"))["embedding"].tolist()
        )

    first, second = pytorch_embeddings("prompt")[:2]
    cosine = first @ second / np.linalg.norm(first) / np.linalg.norm(second)
    assert json_lines("run", model, SENTENCES[0], "--pair", SENTENCES[1]) == [
        {"similarity": close_to(cosine)}
    ]


@pytest.mark.parametrize(
    ("flags", "length", "overlap"), [((), TAGGING_WINDOW, 63), (("--sequence-length", 22), 22, 10)]
)
def test_tagging(tiny, flags, length, overlap):
    model = tiny("token-classification", *flags)
    texts = ["", " ", sentence(1, 6), sentence(2, 14), sentence(3, 90 if flags else 120)]
    expected = [{"entities": expected_entities(model, text, length, overlap)} for text in texts]
    assert len(expected[-1]["entities"]) > 5
    assert json_lines("run", model, *texts) == close_to(expected)


@pytest.mark.parametrize(("flags", "length"), [((), POSITIONS), (("--sequence-length", 48), 48)])
@pytest.mark.parametrize("words", [1, 12, 250])
def test_answering(tiny, flags, length, words):
    model, context = tiny("question-answering", *flags), sentence(words, words)
    questions = ["who is it?", "where"]
    expected = [expected_answer(model, question, context, length) for question in questions]
    assert json_lines("run", model, *questions, "--context", context) == close_to(expected)


def test_answering_at_the_extremes(tiny):
    model = tiny("question-answering")
    assert json_lines("run", model, "", "--context", "") == [{"answer": "", "start": 0, "end": 0, "score": 1}]
    (line,) = json_lines("run", model, sentence(0, 500), "--context", "film", "--always-answer")
    assert line["answer"] == "film" and line["truncated"]


def test_fill_mask(tiny):
    model, encoding = tiny("fill-mask"), encode("the [MASK] is [MASK]")
    expected = {
        "labels": best_guesses(model, encoding, 2),
        "more": [{"name": "mask 2", "labels": best_guesses(model, encoding, 4)}],
    }
    assert json_lines("run", model, "the [MASK] is [MASK]", "the <mask> is <mask>") == close_to(
        [expected] * 2
    )


def test_fill_mask_finds_its_mask_in_a_long_text(tiny):
    model, text = tiny("fill-mask"), "the " * 500 + "[MASK]"
    last = encode(text, max_length=POSITIONS, stride=79).overflowing[-1]
    assert json_lines("run", model, text) == close_to(
        [{"labels": best_guesses(model, last, -2), "truncated": True}]
    )


@pytest.mark.parametrize("count", [2, 3, 7])
def test_multiple_choice_takes_any_number_of_choices(tiny, count):
    model, choices = (
        tiny("multiple-choice", "--num-choices", 3),
        [sentence(seed, 1 + seed) for seed in range(count)],
    )
    lines = json_lines("run", model, "what is good", *(f"--choice={choice}" for choice in choices))
    assert lines == close_to([{"labels": expected_choices(model, "what is good", choices, 3)}])


@pytest.mark.parametrize(
    ("task", "arguments", "message"),
    [
        ("question-answering", ["who"], "--context"),
        ("multiple-choice", ["who"], "--choice"),
        ("fill-mask", ["no gap"], "write [MASK]"),
        ("token-classification", ["a", "--pair", "b"], "no use for a second text"),
        ("text-classification", ["--image", "cat.png"], "no use for --image"),
        ("text-classification", ["caf\udce9"], "not UTF-8 at byte 4"),
        ("text-classification", ["a", "--signature", "other"], "it has serving_default"),
    ],
)
def test_input_that_does_not_suit_the_model(tiny, task, arguments, message):
    assert message in error_of("run", tiny(task), *arguments)


@pytest.mark.parametrize("bad_line", ['{"text": ', '{"text": "no gap"}'])
def test_rows_before_a_bad_one_are_answered(tiny, tmp_path, bad_line):
    (tmp_path / "rows.jsonl").write_text('{"text": "a [MASK]"}\n' * 2 + bad_line + "\n")
    process = textlite("run", tiny("fill-mask"), "--input", tmp_path / "rows.jsonl", "--json", status=1)
    assert len([json.loads(line) for line in process.stdout.splitlines()]) == 2
    assert "rows.jsonl, line 3" in process.stderr


def test_the_table_shows_what_json_does(tiny):
    model = tiny("text-classification")
    first, second = (line["labels"] for line in json_lines("run", model, "good", "bad"))
    rows = [[entry["label"], f"{entry['score']:.4f}"] for entry in [*first, second[0]]]
    assert [line.split() for line in textlite("run", model, "good").stdout.splitlines()] == rows[:3]
    several = textlite("run", model, "good", "bad").stdout.splitlines()
    assert [line.split() for line in several] == [["good", *rows[0]], ["bad", *rows[3]]]


def test_likely_mistakes_get_a_warning(tiny, tmp_path):
    model = tiny("feature-extraction")
    (tmp_path / "rows.csv").write_text("text\ngood\n")
    assert "give it to --input" in textlite("run", model, tmp_path / "rows.csv", status=2).stderr
    assert "no prompt named 'query'" in textlite("run", model, "good", "--prompt", "query", status=1).stderr
    assert textlite("run", model, "good.", "--prompt", "query: ").stderr == ""


def test_an_exported_folder_stands_for_its_model(tiny):
    model = tiny("text-classification", folder=True)
    assert json_lines("run", model.parent, "good") == json_lines("run", model, "good")
