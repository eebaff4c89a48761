"""Settings that change a model's answers: each is obeyed as its own library does, or refused by name."""

import numpy as np
import pytest
from support import library_cases as cases
from support.checkpoints import edit_json, edit_weights, write_checkpoint, write_sentence_model
from support.cli import json_lines, scores_by_label
from support.exports import export, refusal, run_texts
from support.library_cases import PAIRS, TEXTS, library_answer

LAYOUTS = ["model.tflite", "folder"]


def run_pairs(model):
    return [
        json_lines("run", model, text, "--pair", pair)[0] for text, pair in zip(TEXTS, PAIRS, strict=True)
    ]


@pytest.mark.parametrize("name", cases.CONFIG_CASES)
def test_a_classifier_matches_the_pipeline(name, tmp_path):
    checkpoint = cases.write_config_case(tmp_path / "checkpoint", name)
    for output in LAYOUTS:
        found = [scores_by_label(line) for line in run_texts(export(checkpoint, tmp_path / output), TEXTS)]
        assert found == [pytest.approx(scores, abs=2e-5) for scores in library_answer("config", name)]


@pytest.mark.parametrize("name", cases.EMBEDDER_CASES)
def test_an_embedder_matches_sentence_transformers(name, tmp_path):
    checkpoint = cases.write_embedder(tmp_path / "checkpoint", name)
    expected = library_answer("embedder", name)
    for output in LAYOUTS:
        model = export(checkpoint, tmp_path / output)
        embeddings = [line["embedding"] for line in run_texts(model, TEXTS)]
        np.testing.assert_allclose(embeddings, expected["embeddings"], atol=1e-4, rtol=1e-4, err_msg=output)
    similarities = [line["similarity"] for line in run_pairs(model)]
    np.testing.assert_allclose(similarities, expected["similarities"], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", cases.CROSS_ENCODER_CASES)
def test_a_cross_encoder_matches_sentence_transformers(name, tmp_path):
    model = export(cases.write_cross_encoder(tmp_path / "checkpoint", name), tmp_path / "model.tflite")
    labels = ["score"] if name.startswith("one") else ["bad", "fair", "good"]
    found = [[scores_by_label(line)[label] for label in labels] for line in run_pairs(model)]
    np.testing.assert_allclose(found, library_answer("cross-encoder", name), atol=2e-5)


def text_output(name):
    return {"text": {"method": "forward", "method_output_name": name}}


@pytest.mark.parametrize(
    ("file", "key", "value"),
    [
        ("sentence_bert_config.json", "modality_config", text_output(["hidden_states", -2])),
        (
            "sentence_bert_config.json",
            "modality_config",
            {**text_output("last_hidden_state"), "message": {"a": 1}},
        ),
        ("sentence_bert_config.json", "processing_kwargs", {"text": {"max_length": 4}}),
        ("sentence_bert_config.json", "model_args", {"variant": "tuned"}),
        ("sentence_bert_config.json", "tokenizer_name_or_path", "another/model"),
        ("sentence_bert_config.json", "query_length", 8),
        ("config_sentence_transformers.json", "model_type", "ColBERT"),
        ("config_sentence_transformers.json", "model_type", "CrossEncoder"),
        ("config_sentence_transformers.json", "similarity_fn_name", "maxsim"),
        ("config_sentence_transformers.json", "query_prefix", "[Q] "),
        ("1_Pooling/config.json", "pooling_mode_median_tokens", True),
        ("2_Dense/config.json", "module_input_name", "token_embeddings"),
        ("2_Dense/config.json", "gain", 2),
    ],
)
def test_a_setting_that_is_not_implemented_is_refused_by_name(file, key, value, tmp_path):
    checkpoint = write_sentence_model(tmp_path / "checkpoint", "dense")
    edit_json(checkpoint / file, **{key: value})
    assert key in refusal(checkpoint)


def test_an_unknown_setting_that_is_off_is_accepted(tmp_path):
    checkpoint = write_sentence_model(tmp_path / "checkpoint")
    before = export(checkpoint, tmp_path / "model.tflite").read_bytes()
    edit_json(checkpoint / "sentence_bert_config.json", newer=None, switch=False, options={})
    assert export(checkpoint, tmp_path / "model.tflite").read_bytes() == before


def test_a_family_without_a_pooler_cannot_give_its_output(tmp_path):
    checkpoint = cases.write_embedder(tmp_path / "checkpoint", "pooler-bert")
    assert "pooler_output" in refusal(write_checkpoint(checkpoint, "distilbert", "feature-extraction"))


def test_an_unused_weight_of_a_module_is_named(tmp_path):
    checkpoint = write_sentence_model(tmp_path / "checkpoint", "dense")
    edit_weights(checkpoint / "3_Dense", lambda weights: weights | {"linear.bias": np.ones(16, np.float32)})
    assert "linear.bias" in refusal(checkpoint)
