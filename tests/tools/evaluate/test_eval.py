"""`textlite eval`, on labels that are made from stock LiteRT's answers so that the right score is known."""

import json
import re

import numpy as np
import pytest
from scipy.stats import pearsonr, spearmanr
from support.checkpoint_cases import LABELS
from support.cli import error_of, json_lines, textlite
from support.tiny_tasks import encode, litert_outputs, sentence
from support.tiny_tasks import tiny as tiny

CLASSES = LABELS["text-classification"]
TAGS = LABELS["token-classification"]
TEXTS = [sentence(seed, 1 + seed % 7) for seed in range(40)]


def write_rows(folder, rows):
    (folder / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder / "rows.jsonl"


def outputs_for_texts(model, name):
    return np.array([litert_outputs(model, encode(text))[name] for text in TEXTS])


@pytest.mark.parametrize("spell", [CLASSES.__getitem__, lambda index: CLASSES[index].upper(), int, float])
def test_accuracy_with_labels_by_name_or_index(tiny, tmp_path, spell):
    model = tiny("text-classification")
    labels = outputs_for_texts(model, "probability").argmax(-1)
    labels[:10] = (labels[:10] + 1) % 3
    data = write_rows(
        tmp_path, ({"text": text, "label": spell(label)} for text, label in zip(TEXTS, labels, strict=True))
    )
    (score,) = json_lines("eval", model, data)
    assert (score["rows"], score["metric"], score["value"]) == (40, "accuracy", 0.75)
    assert {entry["label"]: entry["support"] for entry in score["labels"] if entry["support"]} == {
        CLASSES[label]: (labels == label).sum() for label in labels
    }
    assert re.match(r"accuracy +75.00%\n", textlite("eval", model, data).stdout)


@pytest.mark.parametrize("label", ["great", "3", "-1", "0.5"])
def test_a_label_that_the_model_lacks(tiny, tmp_path, label):
    data = write_rows(tmp_path, [{"text": "a", "label": "good"}, {"text": "b", "label": label}])
    message = error_of("eval", tiny("text-classification"), data)
    assert all(part in message for part in ["line 2", f"'{label}'", "bad, fair, good", "0 to 2"])


@pytest.mark.parametrize("join", [list, lambda labels: "; ".join(labels) or []])
def test_multi_label_f1(tiny, tmp_path, join):
    model = tiny("text-classification", switch="multi-label")
    chosen = outputs_for_texts(model, "probability") >= 0.5
    truth = np.random.default_rng(0).random(chosen.shape) < 0.5
    data = write_rows(
        tmp_path,
        (
            {"text": text, "labels": join(np.array(CLASSES)[row].tolist())}
            for text, row in zip(TEXTS, truth, strict=True)
        ),
    )
    (score,) = json_lines("eval", model, data)
    assert (score["rows"], score["metric"]) == (40, "f1")
    assert 0 < score["value"] == pytest.approx(2 * (chosen & truth).sum() / (chosen.sum() + truth.sum()))


def test_correlation_of_a_regression_with_ties(tiny, tmp_path):
    model = tiny("text-classification", switch="regression")
    predicted = outputs_for_texts(model, "probability")[:, 0]
    truth = np.random.default_rng(0).integers(0, 5, len(TEXTS)) / 2
    data = write_rows(
        tmp_path, ({"text": text, "label": value} for text, value in zip(TEXTS, truth, strict=True))
    )
    (score,) = json_lines("eval", model, data)
    assert (score["metric"], score["value"]) == (
        "spearman",
        pytest.approx(spearmanr(predicted, truth).statistic),
    )
    assert score["pearson"] == pytest.approx(pearsonr(predicted, truth).statistic, abs=1e-4)
    assert "must be one number" in error_of(
        "eval", model, write_rows(tmp_path, [{"text": "a", "label": "good"}])
    )


def test_correlation_of_similarities(tiny, tmp_path):
    model = tiny("feature-extraction")
    vectors = outputs_for_texts(model, "embedding")
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines = (vectors[:20] * vectors[20:]).sum(axis=1)
    data = write_rows(
        tmp_path, ({"sentence1": TEXTS[row], "sentence2": TEXTS[20 + row], "score": row} for row in range(20))
    )
    assert json_lines("eval", model, data)[0]["value"] == pytest.approx(
        spearmanr(cosines, range(20)).statistic
    )


def entities_in(tags):
    """As (first word, last word, type). With a letter for each tag, an entity is a match of a pattern."""
    letters = "".join({"O": "o", "B-PER": "P", "I-PER": "p", "B-LOC": "L", "I-LOC": "l"}[tag] for tag in tags)
    return {
        (found.start(), found.end() - 1, tags[found.start()][2:])
        for found in re.finditer("[Pp]p*|[Ll]l*", letters)
    }


def in_bioes(tags):
    result = ["O"] * len(tags)
    for first, last, kind in entities_in(tags):
        prefixes = "S" if first == last else "B" + "I" * (last - first - 1) + "E"
        result[first : last + 1] = [f"{prefix}-{kind}" for prefix in prefixes]
    return result


@pytest.mark.parametrize("respell", [list, in_bioes, lambda tags: [tag.lower() for tag in tags]])
def test_entity_f1(tiny, tmp_path, respell):
    model, random = tiny("token-classification"), np.random.default_rng(0)
    blocks, shared, total = [], 0, 0
    for text in TEXTS:
        encoding = encode(text)
        best = litert_outputs(model, encoding)["logits"].argmax(-1)
        predicted = [TAGS[best[encoding.word_to_tokens(word)[0]]] for word in range(len(text.split()))]
        truth = [tag if random.random() < 0.7 else random.choice(TAGS) for tag in predicted]
        shared += len(entities_in(predicted) & entities_in(truth))
        total += len(entities_in(predicted)) + len(entities_in(truth))
        blocks.append(
            "".join(f"{word} {tag}\n" for word, tag in zip(text.split(), respell(truth), strict=True))
        )
    (tmp_path / "test.conll").write_text("\n".join(blocks))
    (score,) = json_lines("eval", model, tmp_path / "test.conll")
    assert (score["rows"], score["metric"]) == (40, "f1")
    assert 0.3 < score["value"] == pytest.approx(2 * shared / total)


def test_tags_that_the_model_lacks(tiny, tmp_path):
    (tmp_path / "test.conll").write_text("Ada B-PERSON\nis O\n")
    assert "none of the data's tags (PERSON)" in error_of(
        "eval", tiny("token-classification"), tmp_path / "test.conll"
    )


def test_answer_f1(tiny, tmp_path):
    # A context of one token leaves the model no choice of answer.
    accepted = [["The FILM!"], ["movie", "a good film"], ["movie"], ["film"]]
    questions = [
        {"question": "what", "answers": [{"text": text, "answer_start": 0} for text in texts]}
        for texts in accepted
    ]
    (tmp_path / "dev.json").write_text(
        json.dumps({"data": [{"paragraphs": [{"context": "film", "qas": questions}]}]})
    )
    (score,) = json_lines("eval", tiny("question-answering"), tmp_path / "dev.json", "--always-answer")
    assert (score["metric"], score["value"], score["exact_match"]) == (
        "f1",
        pytest.approx((1 + 2 / 3 + 0 + 1) / 4),
        0.5,
    )


def test_a_choice_goes_by_its_text_index_or_letter(tiny, tmp_path):
    model, choices = tiny("multiple-choice"), ["good", "bad film"]
    best = json_lines("run", model, "it is", *(f"--choice={choice}" for choice in choices))[0]["labels"][0][
        "index"
    ]
    labels = [choices[best], best, "AB"[best], 1 - best]
    data = write_rows(tmp_path, ({"text": "it is", "choices": choices, "label": label} for label in labels))
    assert json_lines("eval", model, data)[0]["value"] == 0.75


def test_embeddings_need_pairs(tiny, tmp_path):
    assert "--pair-column" in error_of(
        "eval", tiny("feature-extraction"), write_rows(tmp_path, [{"text": "a", "label": 1}])
    )
