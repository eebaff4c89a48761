"""What an n-gram model sees of a text, and that every runtime sees the same."""

import json
import random
import string
import unicodedata

import pytest
from support import mediapipe_tasks
from support.cli import ROOT, json_lines, textlite
from support.corpora import FILLER, ODD_TEXTS, tickets, write_csv
from support.trained import (
    accuracy,
    assert_same_everywhere,
    assert_same_scores,
    scores,
    scores_in_litert,
    train,
)


@pytest.mark.parametrize("quantize", ["auto", "int8", "int4"])
def test_stock_runtimes_give_our_scores(tmp_path, quantize):
    model, summary = train(tmp_path, tickets(60), "--quantize", quantize)
    assert summary["runs_on"] == {"litert": True, "mediapipe": True}
    assert summary["ngrams"]["bits"] == {"int8": 8, "int4": 4}.get(quantize, summary["ngrams"]["bits"])
    assert accuracy(model, tickets(60, seed=1)) > 0.9
    assert_same_everywhere(model, ODD_TEXTS)


def test_any_mix_of_characters_reads_alike_everywhere(tmp_path):
    characters = (
        "abAB éÉe\u0301\u0323\u0302ßİıſςΣ1٣?!.'😍❤\ufe0f\u200d中한\u1112\u1161\t\n\u00a0\u2581\ufffd\x1f\x01 "
    )
    generator = random.Random(0)

    def text(more=""):
        return "".join(generator.choices(characters + more, k=generator.randrange(1, 30)))

    model, _ = train(tmp_path, [(f"{label} {text()}", label) for label in "ab" * 20])
    assert_same_everywhere(model, [text("Zж#語🙂ñ\u0303글") for _ in range(100)])


@pytest.mark.parametrize(
    "marks",
    [["😍", "😡"], ["404", "500"], ["4", "5"], ["?", ""], ["कि", "का"], ["٣", "٤"]],
    ids=["emoji", "number", "digit", "question", "vowel sign", "Arabic digit"],
)
def test_a_label_may_hang_on_one_character(tmp_path, marks):
    generator = random.Random(0)

    def rows():
        for row in range(120):
            words = generator.choices(FILLER.split(), k=5)
            words[generator.randrange(5)] += generator.choice(["", " "]) + marks[row % 2]
            yield " ".join(words), "ab"[row % 2]

    assert accuracy(train(tmp_path, list(rows()))[0], list(rows())) >= 0.99


@pytest.mark.unsanitized
def test_pruned_tables_run_in_stock_runtimes(tmp_path):
    generator = random.Random(0)

    def words(count):
        return ["".join(generator.choices(string.ascii_lowercase, k=6)) for _ in range(count)]

    # Most n-grams occur once, and are not worth a row.
    keys = [words(2) for _ in range(50)]
    rows = [(" ".join(words(2) + keys[row % 50] + words(1)), f"t{row % 50}") for row in range(300)]
    model, summary = train(tmp_path, rows, "--quantize", "int8", "--max-size", "150kB")
    assert summary["ngrams"]["pruned"]
    assert_same_everywhere(model, [*ODD_TEXTS, rows[0][0]])


@pytest.mark.parametrize("name", ["languages", "characters"])
def test_the_tables_run_as_one_step_with_the_same_scores(name):
    model = f"tests/compatibility/files/{name}.tflite"
    assert "fused n-gram embedding" in textlite("bench", ROOT / model, "--profile", "--seconds", 0.01).stdout
    fused, plain = (scores(ROOT / model, ODD_TEXTS[:2], env={"TEXTLITE_FUSE": switch}) for switch in "10")
    assert_same_scores(fused, plain, 1e-6)


def test_padding_changes_nothing_and_a_wrong_id_is_named():
    model = ROOT / "tests" / "compatibility" / "files" / "characters.tflite"
    ids = json_lines("tokenize", model, "refund password")[0]["ids"]

    def line(ids):
        names = ["input_ids", "attention_mask", "token_type_ids"]
        return json.dumps(dict.fromkeys(names, [ids]))

    (padded,) = json_lines("run", model, "--tensors", "-", stdin=line([0, 0, *ids, 0, 0, 0]))
    expected = list(scores_in_litert(model, ["refund password"])[0].values())
    assert padded["outputs"]["probability"][0] == pytest.approx(expected, abs=1e-5)
    assert "id 999 is outside" in textlite("run", model, "--tensors", "-", stdin=line([999]), status=1).stderr


def test_text_without_spaces(tmp_path):
    words = {
        "food": ["米饭", "面条", "饺子", "好吃", "餐厅", "厨师"],
        "travel": ["火车", "飞机", "酒店", "旅游", "车票", "行李"],
    }
    generator = random.Random(0)

    def text(label):
        before, after = (generator.sample("我你他的了是在很不这今天", 3) for _ in range(2))
        return "".join(before + generator.sample(words[label], 2) + after)

    model, _ = train(tmp_path, [(text(label), label) for label in list(words) * 40])
    assert accuracy(model, [(text(label), label) for label in list(words) * 40]) > 0.95


def test_a_cut_is_marked_and_counted(tmp_path):
    """The limit is where MediaPipe's scores stop depending on the text's end."""
    model, _ = train(tmp_path, tickets(30))
    whole = ["a" * 1015 + end for end in ["refund", "parcel"]]
    cut = [f"{whole[0]}s{end}" for end in "ab"]
    theirs = mediapipe_tasks.classify(model, whole + cut)
    assert theirs[0] != theirs[1] and theirs[2] == theirs[3]
    assert_same_scores(scores(model, whole + cut), theirs)
    marks = [line.get("truncated", False) for line in json_lines("run", model, *whole, *cut)]
    assert marks == [False, False, True, True]
    data = write_csv(tmp_path / "test.csv", [(text, "billing") for text in whole + cut])
    assert json_lines("eval", model, data)[0]["truncated_rows"] == 2


def test_accents_read_alike_however_they_were_typed(tmp_path):
    def decomposed(text):
        return unicodedata.normalize("NFD", text)

    words = {
        "a": ["été", "reçu", "Việt", "한국어", "がぎ", "ёж", "بَّ"],
        "b": ["ete", "recu", "Viet", "하구", "かき", "еж", "ب"],
    }
    generator = random.Random(0)
    rows = [(" ".join(generator.sample(words[label], 3)), label) for label in "ab" * 20]
    file = train(tmp_path, rows)[0].read_bytes()
    model, _ = train(tmp_path, [(decomposed(text), label) for text, label in rows])
    assert model.read_bytes() == file

    texts = [*words["a"], "ÉTÉ", "Vie\u0302\u0323t \u212b", "Vi\u00ea\u0323t", "ب\u0651\u064e", "se\u00f1or"]
    expected = mediapipe_tasks.classify(model, [unicodedata.normalize("NFC", text) for text in texts])
    assert all(answer["a"] > 0.5 for answer in expected[:-1])
    for typed in texts, list(map(decomposed, texts)):
        assert_same_scores(scores(model, typed), expected)
        assert_same_scores(mediapipe_tasks.classify(model, typed), expected)
