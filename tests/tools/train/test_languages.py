"""`train --task language-identification`."""

import pytest
from support.cli import error_of, json_lines, textlite
from support.corpora import language_rows, write_csv, write_word_lists

TASK = ["--task", "language-identification"]


@pytest.fixture
def train(tmp_path):
    """The command, up to its other flags."""
    return ["train", write_csv(tmp_path / "data.csv", language_rows()), tmp_path / "model.tflite", *TASK]


def languages(model, *texts):
    return [answer["labels"][0]["label"] for answer in json_lines("langid", "--model", model, *texts)]


def test_words_and_noise(train):
    textlite(*train)
    assert languages(train[2], "tomorrow", "meilleur", "завтра", "xkqzj vbnwq", "καλημέρα") == [
        *["en", "fr", "ru"],
        *["und", "und"],
    ]


def test_lists_add_words_and_languages_whatever_the_threads(train, tmp_path):
    lists = write_word_lists(tmp_path / "lists")
    (lists / "ru-Latn.txt").write_text("zavtra\r\npogoda\r\n\r\nbudet\r\n", encoding="utf-16", newline="")
    files = set()
    for threads in [1, 3]:
        textlite(*train, "--word-lists", lists, "--max-size", "60kB", "--threads", threads)
        files.add(train[2].read_bytes())
    assert len(files) == 1 and len(files.pop()) <= 60_000
    assert languages(train[2], "through which", "viel besser", "zavtra budet") == ["en", "de", "ru"]


@pytest.mark.parametrize(("large", "small"), [("en", "fr"), ("fr", "en")])
def test_the_larger_language_gets_a_word_that_both_have(large, small, train, tmp_path):
    write_csv(train[1], [(f"{text} table", code) for text, code in language_rows() if code in ["en", "fr"]])
    priors = write_csv(tmp_path / "priors.csv", [(large, 1000), (small, 1)], ("language", "weight"))
    textlite(*train, "--priors", priors)
    assert languages(train[2], "table") == [large]


def test_bad_lists_and_priors_are_named(train, tmp_path):
    def priors_error(*rows):
        return error_of(*train, "--priors", write_csv(tmp_path / "priors.csv", rows, ("language", "weight")))

    assert "no weight for 'fr'" in priors_error(("en", 1), ("ru", 1), ("ja", 1))
    assert "line 3" in priors_error(("en", 1), ("fr", "many"))
    assert "cannot read the folder" in error_of(*train, "--word-lists", tmp_path / "absent")
    assert "has no word lists" in error_of(*train, "--word-lists", tmp_path)
    (tmp_path / "de.txt").write_text("\n")
    assert "de.txt has no words" in error_of(*train, "--word-lists", tmp_path)
    assert "need --task" in textlite(*train[:3], "--word-lists", tmp_path, status=2).stderr
    assert not train[2].exists()
