"""Models of several text columns."""

import json
import random

import pytest
from support import mediapipe_tasks
from support.checkpoints import write_sentence_model
from support.cli import error_of, json_lines, scores_by_label, textlite
from support.corpora import FILLER, tickets, write_csv
from support.trained import assert_same_everywhere, assert_same_scores, best_labels, scores, train

HEADER = ("id", "origin", "goal", "label")
BOTH = ["--text-column", "origin", "--text-column", "goal"]


def trips(count, seed=0, places=("paris", "tokyo"), filler=FILLER):
    """The label is the place in the first column. Both places are in every row."""
    generator = random.Random(seed)

    def cell(place):
        return " ".join(generator.sample([place, *generator.choices(filler.split(), k=4)], 5))

    return [(row, cell(places[row % 2]), cell(places[1 - row % 2]), places[row % 2]) for row in range(count)]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    model, summary = train(tmp_path_factory.mktemp("trips"), trips(100), *BOTH, header=HEADER)
    assert summary["text_columns"] == ["origin", "goal"] and summary["unused_columns"] == ["id"]
    return model


def test_columns_are_kept_apart_and_found_by_name(model, tmp_path):
    rows = trips(40, seed=1)
    reordered = write_csv(
        tmp_path / "test.csv", [row[::-1] for row in rows], ("label", "Goal", "Origin", "text")
    )
    assert json_lines("eval", model, reordered)[0]["value"] == 1
    assert json_lines("compare", model, model, "--data", reordered)[-1]["value"] == 1
    expected = scores(model, [f"{origin}\x1f{goal}" for _, origin, goal, _ in rows])
    assert_same_scores(map(scores_by_label, json_lines("run", model, "--input", reordered)), expected)
    lines = "\n".join(json.dumps(dict(zip(HEADER, row, strict=True))) for row in rows)
    assert_same_scores(map(scores_by_label, json_lines("run", model, "--input", "-", stdin=lines)), expected)
    renamed = write_csv(tmp_path / "renamed.csv", rows, ("id", "from", "to", "label"))
    assert json_lines("eval", model, renamed, "--text-column", "from", "--text-column", "to")[0]["value"] == 1


def test_apps_join_the_cells(model):
    texts = [
        "paris\x1ftokyo",
        "tokyo\x1fparis",
        "paris\x1f",
        "\x1fparis",
        "paris",
        "a\x1fb\x1fparis",
        "\x1f",
        "",
    ]
    assert best_labels(model, texts[:5]) == ["paris", "tokyo", "paris", "tokyo", "tokyo"]
    assert_same_everywhere(model, texts)


def test_a_lacking_column_is_named(model, tmp_path):
    data = write_csv(tmp_path / "test.csv", [row[2:] for row in trips(4)], HEADER[2:])
    for command in ["run", model, "--input"], ["eval", model], ["compare", model, model, "--data"]:
        assert "there is no 'origin'" in error_of(*command, data)
    assert "nothing for 'origin'" in textlite("run", model, "paris").stderr
    assert "nothing for 'origin'" in textlite("eval", model, data, "--text-column", "goal").stderr
    assert textlite("run", model, "paris\x1ftokyo").stderr == ""
    assert "once for each" in textlite("eval", model, data, *BOTH, "--text-column", "1", status=2).stderr


def test_a_title_is_read_and_other_columns_are_named(tmp_path):
    rows = [(text, "please help me with this today", "Ada", label) for text, label in tickets(60)]
    rows += [
        ("", "", "Ada", "login"),
        ("", "password locked", "Ada", "login"),
        ("a\x1fb refund", "", "", "billing"),
    ]
    data = write_csv(tmp_path / "data.csv", rows, ("Title", "Body", "Author", "label"))
    shown = " ".join(textlite("train", data, tmp_path / "model.tflite").stdout.split())
    assert "62 rows" in shown and "reads Title, Body;" in shown and "left out Author;" in shown
    assert json_lines("eval", tmp_path / "model.tflite", data)[0]["value"] > 0.95


def test_a_subject_that_is_the_label_is_no_text(tmp_path):
    summary = train(tmp_path, tickets(30), header=("text", "subject"))[1]
    assert summary["text_columns"] == ["text"] and summary["label_count"] == 3


def test_one_column_is_remembered_but_not_required(tmp_path):
    rows = [(text, "hello", label) for text, label in tickets(30)]
    model, _ = train(tmp_path, rows, "--text-column", "note", header=("note", "text", "label"))
    assert json_lines("eval", model, tmp_path / "data.csv")[0]["value"] == 1
    result = textlite("eval", model, write_csv(tmp_path / "other.csv", tickets(30)), "--json")
    assert json.loads(result.stdout)["value"] == 1 and "trained on the column 'note'" in result.stderr


def test_on_an_encoder(tmp_path):
    def rows(seed):
        return trips(80, seed, ("good", "bad"), "the film is very")

    encoder = write_sentence_model(tmp_path / "encoder")
    model, summary = train(
        tmp_path, rows(0), *BOTH, "--encoder", encoder, "--quantize", "fp16", header=HEADER
    )
    assert summary["runs_on"] == {"litert": True, "mediapipe": True}
    assert json_lines("eval", model, write_csv(tmp_path / "test.csv", rows(1), HEADER))[0]["value"] > 0.9
    texts = ["good film\x1fbad", "\x1fbad", "good", "good\x1f", "", "good\x1f" + "the " * 200]
    assert_same_scores(scores(model, texts), mediapipe_tasks.classify(model, texts), 2e-3)
