"""What helps one decide: thresholds, wrong rows and the page. The scores are stock LiteRT's."""

import csv
import json
import re
from collections import Counter
from html.parser import HTMLParser

import numpy as np
import pytest
from support.checkpoint_cases import LABELS
from support.cli import error_of, json_lines, textlite
from support.tiny_tasks import encode, litert_outputs, sentence
from support.tiny_tasks import tiny as tiny

CLASSES = LABELS["text-classification"]
TEXTS = list(dict.fromkeys(sentence(seed, 2 + seed % 7) for seed in range(40)))


def write_rows(folder, labels, texts=TEXTS):
    rows = [{"key": f"k{at}", "text": text, "label": labels[at]} for at, text in enumerate(texts)]
    (folder / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder / "rows.jsonl"


def scores_of(model, texts=TEXTS):
    return np.array([litert_outputs(model, encode(text))["probability"] for text in texts])


def between_scores(scores, rank):
    return float(np.sort(scores, axis=None)[rank - 1 : rank + 1].mean())


@pytest.fixture
def case(tiny, tmp_path):
    """A model, its data, its best scores and whether each is right. The surest and the least sure are not."""
    model = tiny("text-classification")
    scores = scores_of(model)
    best = scores.max(-1)
    right = np.ones(len(TEXTS), bool)
    right[np.argsort(-best)[[0, 9, 20, 25, 26, -2, -1]]] = False
    labels = [CLASSES[(label + 1 - ok) % 3] for label, ok in zip(scores.argmax(-1), right, strict=True)]
    return model, write_rows(tmp_path, labels), best, right


def test_scores_at_a_threshold(case):
    model, data, best, right = case
    threshold = between_scores(best, 17)
    kept = best >= threshold
    (score,) = json_lines("eval", model, data, "--threshold", threshold)
    expected = {"precision": right[kept].mean(), "recall": (right & kept).mean(), "coverage": kept.mean()}
    assert {key: score[key] for key in expected} == pytest.approx(expected)
    assert sum(label["recall"] * label["support"] for label in score["labels"]) == pytest.approx(
        (right & kept).sum()
    )


def test_the_threshold_for_a_precision(case):
    model, data, best, right = case
    (score,) = json_lines("eval", model, data, "--min-precision", 0.88)
    lowest = min(each for each in best[right] if right[best >= each].mean() >= 0.88)
    assert score["threshold"] == pytest.approx(lowest, abs=1e-6)
    assert score["precision"] == pytest.approx(right[best >= lowest].mean())
    assert json_lines("eval", model, data, "--threshold", score["threshold"]) == [score]
    reached = max(right[best >= each].mean() for each in best)
    assert f"the best is {100 * reached:.2f}%" in error_of("eval", model, data, "--min-precision", 0.99)
    assert "--min-precision" in textlite("eval", model, data, "--min-precision", 95, status=2).stderr


def test_several_labels_at_a_threshold(tiny, tmp_path):
    model = tiny("text-classification", switch="multi-label")
    scores = scores_of(model)
    truth = np.random.default_rng(0).random(scores.shape) < scores
    data = write_rows(tmp_path, [list(np.array(CLASSES)[row]) for row in truth])
    threshold = between_scores(scores, 30)
    given = scores >= threshold
    (score,) = json_lines("eval", model, data, "--threshold", threshold, "--errors", tmp_path / "wrong.jsonl")
    assert (score["precision"], score["recall"]) == pytest.approx((truth[given].mean(), given[truth].mean()))
    wrong = [json.loads(line)["text"] for line in (tmp_path / "wrong.jsonl").read_text().splitlines()]
    assert sorted(wrong) == sorted(np.array(TEXTS)[(given != truth).any(-1)])


@pytest.mark.parametrize("name, separator", [("wrong.csv", ","), ("wrong.TSV", "\t")])
def test_wrong_rows_come_surest_first(case, name, separator, tmp_path):
    model, data, best, right = case
    textlite("eval", model, data, "--errors", tmp_path / name, "--id-column", "key")
    with open(tmp_path / name, encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file, delimiter=separator))
    order = [at for at in np.argsort(-best) if not right[at]]
    assert [(row["id"], row["text"]) for row in rows] == [(f"k{at}", TEXTS[at]) for at in order]
    assert [float(row["score"]) for row in rows] == pytest.approx(best[order], abs=1e-5)
    assert all(row["label"] != row["predicted"] for row in rows)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = Counter(), ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags[tag] += 1

    def handle_data(self, text):
        self.text += text


def test_texts_stay_text(tiny, tmp_path):
    model = tiny("text-classification")
    texts = ["=1+1", "@SUM(A1)", "-2+3", '+"a",\nb', "<script>alert(1)</script>"]
    data = write_rows(tmp_path, [CLASSES[label - 1] for label in scores_of(model, texts).argmax(-1)], texts)
    textlite("eval", model, data, "--errors", tmp_path / "wrong.csv", "--html", tmp_path / "page.html")
    with open(tmp_path / "wrong.csv", encoding="utf-8-sig", newline="") as file:
        assert {row["text"] for row in csv.DictReader(file)} == {
            *(f"'{text}" for text in texts[:4]),
            texts[4],
        }
    page = Page(tmp_path / "page.html")
    assert texts[4] in page.text and not page.tags["script"]


def test_the_page(case, tmp_path):
    model, data, best, right = case
    textlite("eval", model, data, "--html", tmp_path / "page.html")
    page = Page(tmp_path / "page.html")
    bins = (best * 10).astype(int)
    error = sum(abs((best - right)[bins == each].sum()) for each in set(bins)) / len(best)
    assert page.tags["svg"] == 3 and f"calibration error: {100 * error:.1f}%" in page.text
    cells = re.findall(r'rgb\((\d+) [^"]*">(\d+)', (tmp_path / "page.html").read_text())
    assert sum(int(count) for red, count in cells if red != "0") == (~right).sum()
    assert sum(int(count) for _, count in cells) == len(right)


def test_entities_at_a_threshold(tiny, tmp_path):
    model = tiny("token-classification")
    (tmp_path / "tags.conll").write_text("the O\nfilm B-PER\nis O\ngood B-LOC\n\nwho B-PER\nwas O\nit O\n")
    (plain,) = json_lines("eval", model, tmp_path / "tags.conll")
    (low,) = json_lines(
        "eval", model, tmp_path / "tags.conll", "--threshold", 0, "--errors", tmp_path / "wrong.json"
    )
    assert low == plain | {"threshold": 0}
    assert "film (PER); good (LOC)" in [
        row["label"] for row in json.loads((tmp_path / "wrong.json").read_text())
    ]
    (high,) = json_lines("eval", model, tmp_path / "tags.conll", "--threshold", 1.1)
    assert high["recall"] == 0 and sum(label["support"] for label in high["labels"]) == 3


def test_an_embedder_on_choices(tiny, tmp_path):
    model = tiny("feature-extraction")
    vectors = np.array([litert_outputs(model, encode(text))["embedding"] for text in [*CLASSES, *TEXTS]])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    labels = (vectors[3:] @ vectors[:3].T).argmax(-1)
    labels[:7] = (labels[:7] + 1) % 3
    data = write_rows(tmp_path, [CLASSES[label] for label in labels])
    (score,) = json_lines("eval", model, data, *(f"--choice={label}" for label in CLASSES))
    assert score["value"] == pytest.approx(1 - 7 / len(TEXTS))
    assert "neither right nor wrong" in error_of("eval", model, data, "--threshold", 0.5)


def test_no_report_replaces_an_input(case, tmp_path):
    model, data, *_ = case
    contents = data.read_text()
    textlite("eval", model, data, "--errors", data, status=2)
    textlite("eval", model, data, "--html", model, status=2)
    error_of("eval", model, data, "--min-precision", 1, "--html", tmp_path / "page.html")
    assert data.read_text() == contents and not (tmp_path / "page.html").exists()
