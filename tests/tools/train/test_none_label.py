"""The answer "none of these", for each kind of model."""

import json
import random

import pytest
from support import mediapipe_tasks
from support.checkpoints import write_sentence_model
from support.cli import error_of, json_lines, textlite
from support.corpora import ODD_TEXTS, TOPICS, sentence, tickets, write_csv
from support.trained import (
    accuracy,
    assert_same_everywhere,
    assert_same_scores,
    best_labels,
    scores,
    train,
)

JUNK = ["", " ", "12345", "98 76", "???", "asdfghjkl", "xqzv kwjh", "快递没到", "😀"]
OTHER_SUBJECTS = ["sunny weather over northern Spain", "book a flight to Rome", "twelve times seven"]


def rejected_share(model, rows):
    return best_labels(model, [text for text, _ in rows]).count("other") / len(rows)


@pytest.mark.parametrize(("flags", "rate"), [([], 0.05), (["--none-rate", 0.25], 0.25)])
def test_it_costs_the_rate_and_takes_what_is_unknown(tmp_path, flags, rate):
    model, summary = train(tmp_path, tickets(300), "--none-label", "other", *flags)
    assert json_lines("inspect", model)[0]["labels"] == [*TOPICS, "other"]
    assert 0.8 * rate < summary["none"]["rejected_rows"] / summary["none"]["known_rows"] <= rate
    assert rate / 3 < rejected_share(model, tickets(600, seed=1)) < rate * 1.3
    assert set(best_labels(model, JUNK + OTHER_SUBJECTS)) == {"other"}
    texts = [*ODD_TEXTS, *JUNK, *(text for text, _ in tickets(30, seed=1))]
    assert all(sum(answer.values()) == pytest.approx(1, abs=1e-5) for answer in scores(model, texts))
    assert_same_everywhere(model, texts)


def test_rows_may_be_examples_of_it(tmp_path):
    """They share the known rows' filler, and "None" is not read as a missing label."""
    rows = [(text, "None" if label == "login" else label) for text, label in tickets()]
    model, summary = train(tmp_path, rows, "--none-label", "none")
    assert json_lines("inspect", model)[0]["labels"] == ["billing", "shipping", "none"]
    assert summary["rows"] == 150 and summary["none"]["known_rows"] == 100
    fresh = [(text, "none" if label == "login" else label) for text, label in tickets(90, seed=1)]
    assert accuracy(model, [row for row in fresh if row[1] == "none"]) == 1
    assert accuracy(model, fresh) > 0.9
    assert_same_everywhere(model, [*JUNK, *(text for text, _ in fresh[:9])])


def test_eval_expects_it_for_labels_that_the_model_lacks(tmp_path):
    model, _ = train(tmp_path, tickets(60), "--none-label", "other")
    data = write_csv(
        tmp_path / "test.csv", [*tickets(1), (OTHER_SUBJECTS[0], "weather"), (tickets(1)[0][0], "x")]
    )
    result = textlite("eval", model, data, "--json")
    assert json.loads(result.stdout)["value"] == pytest.approx(2 / 3) and "lacks: weather, x" in result.stderr


def test_several_labels_a_row(tmp_path):
    generator = random.Random(0)
    choices = [generator.sample(list(TOPICS), generator.choice([1, 2])) for _ in range(120)]
    rows = [(sentence(generator, *topics), "|".join(topics)) for topics in choices]
    model, summary = train(tmp_path, [*rows, ("hello there", "[]")], "--none-label", "other")
    assert summary["multi_label"]
    texts = [rows[choices.index(["billing", "login"])][0], "hello there", *JUNK]
    chosen = [{label for label, score in answer.items() if score >= 0.5} for answer in scores(model, texts)]
    assert chosen == [{"billing", "login"}] + [{"other"}] * (len(texts) - 1)
    assert_same_everywhere(model, texts)


def test_one_label_is_enough(tmp_path):
    model, _ = train(tmp_path, tickets(180)[::3], "--none-label", "other", "--max-size", "30kB")
    assert model.stat().st_size <= 30_000
    assert accuracy(model, tickets(180, seed=1)[::3]) > 0.85
    assert set(best_labels(model, JUNK + OTHER_SUBJECTS)) == {"other"}
    assert_same_everywhere(model, ["refund my invoice", ""])


@pytest.mark.parametrize("kind", ["plain", "examples", "several labels"])
def test_on_an_encoder(tmp_path, kind):
    generator = random.Random(0)

    def rows(labels):
        for label in labels * 30:
            yield (
                " ".join(generator.choices(["the", "film", "is", "very"], k=4) + label.split("|") * 2),
                label,
            )

    labels = ["good", "bad", *{"plain": [], "examples": ["movie"], "several labels": ["good|bad"]}[kind]]
    name = "movie" if kind == "examples" else "other"
    encoder = write_sentence_model(tmp_path / "encoder")
    model, _ = train(
        tmp_path, list(rows(labels)), "--encoder", encoder, "--none-label", name, "--quantize", "fp16"
    )
    assert accuracy(model, list(rows(["good", "bad"]))) > 0.8
    unknown = ["", "12345", "???", *(text for text, _ in rows(["movie"] if kind == "examples" else []))]
    assert set(best_labels(model, unknown)) == {name}
    texts = ["", "bad movie", *(text for text, _ in list(rows(labels))[:20])]
    assert_same_scores(scores(model, texts), mediapipe_tasks.classify(model, texts), 5e-3)


def test_without_held_out_rows_the_rate_is_called_a_guess(tmp_path):
    data = write_csv(tmp_path / "data.csv", [("summer sun", "hot"), ("winter snow", "cold")])
    assert "only a guess" in textlite("train", data, tmp_path / "m.tflite", "--none-label", "other").stderr
    assert best_labels(tmp_path / "m.tflite", ["summer", "snow", "12345"]) == ["hot", "cold", "other"]


def test_wrong_use(tmp_path):
    data, model = (
        write_csv(tmp_path / "data.csv", [("a b", "Other"), ("c d", "other")]),
        tmp_path / "m.tflite",
    )
    assert "the only label in" in error_of("train", data, model, "--none-label", "other")
    for flags, message in [
        (["--none-rate", 0.1], "--none-label adds"),
        (["--none-label", " "], "needs a name"),
        (["--none-label", "x", "--none-rate", 5], "for 5%, give 0.05"),
        (["--none-label", "x", "--task", "language-identification"], "'und'"),
    ]:
        assert message in textlite("train", data, model, *flags, status=2).stderr
    assert not model.exists()
