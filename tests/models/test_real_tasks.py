"""Real checkpoints, exported as float32, answer as their Python originals do."""

import json
from unittest.mock import ANY

import numpy as np
import pytest
from models import references
from support.cli import json_lines, textlite
from support.data import hub_checkpoint, shared

pytestmark = [pytest.mark.models, pytest.mark.unsanitized]

TENTH_OF_A_POINT = 0.001


@pytest.fixture
def exported(tmp_path):
    model = tmp_path / "model.tflite"

    def export(name):
        textlite("export", "-m", hub_checkpoint(name), model)
        return model

    yield export
    model.unlink(missing_ok=True)


def assert_scores_as(original, model, data, *flags):
    (score,) = json_lines("eval", model, shared(data), *flags)
    print(f"{score['metric']}: ours {score['value']:.5f}, the original's {original:.5f}")
    assert score["value"] == pytest.approx(original, abs=TENTH_OF_A_POINT)


@pytest.mark.parametrize("name", references.EMBEDDERS)
def test_similarity_on_sts_b(exported, name):
    model = exported(name)
    assert_scores_as(references.similarities(name)["spearman"], model, "data/stsb/test.tsv")


def with_names_joined(text, entities):
    """The pipeline splits "OSC-DIS" and "P.O" at their marks. It has no score for the whole name."""
    joined = []
    for label, start, end, score in entities:
        if joined and joined[-1][0] == label and text[joined[-1][2] : start] in ("-", ".", "'"):
            joined[-1][2:] = [end, ANY]
        else:
            joined.append([label, start, end, pytest.approx(score, abs=1e-4)])
    return joined


def test_tagging_on_wikigold(exported):
    model, original = exported(references.TAGGER), references.tagging(references.TAGGER)
    assert_scores_as(original["f1"], model, "data/ner/test_with_misc.conll")
    lines = json_lines("run", model, *original["texts"])
    for text, line, entities in zip(original["texts"], lines, original["entities"], strict=True):
        found = [[entity[key] for key in ("label", "start", "end", "score")] for entity in line["entities"]]
        assert found == with_names_joined(text, entities)


def test_a_document_is_tagged_as_well_as_its_sentences(exported):
    """WikiGold's first 10,000 words."""
    model, texts, starts, expected, position = exported(references.TAGGER), [], [], [], 0
    for words, tags in references.tagged_sentences():
        if sum(text.count(" ") + 1 for text in texts) >= 10_000:
            break
        texts.append(" ".join(words))
        starts.append(position)
        for word, tag in zip(words, tags, strict=True):
            if tag.startswith("I"):
                expected[-1] = (*expected[-1][:2], position + len(word))
            elif tag != "O":
                expected.append((tag[2:], position, position + len(word)))
            position += len(word) + 1

    def f1(texts):
        found = {
            (entity["label"], start + entity["start"], start + entity["end"])
            for line, start in zip(json_lines("run", model, *texts), starts, strict=False)
            for entity in line["entities"]
        }
        return 2 * len(found & set(expected)) / (len(found) + len(expected))

    by_sentence, as_prose, as_lines = f1(texts), f1([" ".join(texts)]), f1(["\n".join(texts)])
    print(f"F1 by sentence {by_sentence:.4f}, as prose {as_prose:.4f}, as lines {as_lines:.4f}")
    assert min(as_prose, as_lines) > by_sentence - 0.01
    (line,) = json_lines("run", model, "Dr. O'Brien met Jean-Luc Picard")
    assert [entity["text"] for entity in line["entities"]] == ["O'Brien", "Jean-Luc Picard"]


def test_answering_on_xquad(exported):
    model, original = exported(references.ANSWERER), references.answering(references.ANSWERER)["f1"]
    assert_scores_as(original, model, "data/squad/xquad.en.json", "--always-answer")
    (free,) = json_lines("eval", model, shared("data/squad/xquad.en.json"))
    print(f"free to abstain: {free['value']:.5f}")
    assert free["value"] >= original - 3 * TENTH_OF_A_POINT


def test_a_squad_2_model_abstains(exported):
    """As in transformers, where the null span loses by 13 logits, and then wins by 15."""
    questions = ["Where did Ada Lovelace live?", "Who invented the telephone?"]
    model = exported("deepset/tinyroberta-squad2")
    context = "Ada Lovelace was a mathematician. She lived in London."
    lines = json_lines("run", model, *questions, "--context", context)
    assert [line["answer"] for line in lines] == ["London", ""]


@pytest.mark.parametrize("name", references.MASK_FILLERS)
def test_fill_mask(exported, name):
    texts = references.masked_sentences()
    lines = json_lines("run", exported(name), *texts)
    for line, guesses in zip(lines, references.mask_fillings(name, texts), strict=True):
        ours = [[guess["label"].strip(), guess["score"]] for guess in line["labels"]]
        assert ours == [pytest.approx([word.strip(), score], abs=1e-4) for word, score in guesses]


def test_ranking(exported):
    pairs = references.ranking_pairs()
    rows = "".join(json.dumps({"sentence1": query, "sentence2": passage}) + "\n" for query, passage in pairs)
    lines = json_lines("run", exported(references.RANKER), "--input", "-", stdin=rows)
    ours = np.reshape([line["labels"][0]["score"] for line in lines], (-1, 5))
    original = np.reshape(references.ranking_scores(references.RANKER, pairs), (-1, 5))
    np.testing.assert_array_equal(ours.argsort(), original.argsort())
    np.testing.assert_allclose(ours, original, atol=1e-4)


def test_image_classification(exported):
    paths = references.pictures()
    lines = json_lines("run", exported(references.IMAGE_CLASSIFIER), *paths)
    for line, best in zip(lines, references.image_labels(references.IMAGE_CLASSIFIER, paths), strict=True):
        assert [line["labels"][0]["label"], line["labels"][0]["score"]] == pytest.approx(best, abs=1e-4)
