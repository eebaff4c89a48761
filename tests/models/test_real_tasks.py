"""Real checkpoints, exported as float32, answer as their Python originals do."""

import json

import numpy as np
import pytest
from models import references
from support.cli import json_lines, textlite
from support.data import hub_checkpoint, shared

pytestmark = [pytest.mark.models, pytest.mark.hub, pytest.mark.unsanitized]

TENTH_OF_A_POINT = 0.001


@pytest.fixture
def exported(tmp_path):
    model = tmp_path / "model.tflite"

    def export(name):
        textlite("export", "-m", hub_checkpoint(name), model)
        return model

    yield export
    model.unlink(missing_ok=True)


def assert_scores_as(original, model, data):
    (score,) = json_lines("eval", model, shared(data))
    print(f"{score['metric']}: ours {score['value']:.5f}, the original's {original:.5f}")
    assert score["value"] == pytest.approx(original, abs=TENTH_OF_A_POINT)


@pytest.mark.parametrize("name", references.EMBEDDERS)
def test_similarity_on_sts_b(exported, name):
    model = exported(name)
    assert_scores_as(references.similarities(name)["spearman"], model, "data/stsb/test.tsv")


def test_tagging_on_wikigold(exported):
    model, original = exported(references.TAGGER), references.tagging(references.TAGGER)
    assert_scores_as(original["f1"], model, "data/ner/test_with_misc.conll")
    for line, entities in zip(
        json_lines("run", model, *original["texts"]), original["entities"], strict=True
    ):
        found = [[entity[key] for key in ("label", "start", "end", "score")] for entity in line["entities"]]
        assert found == [pytest.approx(entity, abs=1e-4) for entity in entities]


def test_answering_on_xquad(exported):
    model = exported(references.ANSWERER)
    assert_scores_as(references.answering(references.ANSWERER)["f1"], model, "data/squad/xquad.en.json")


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
