"""A model gets token types only where transformers would pass them."""

import numpy as np
import pytest
from support.checkpoints import edit_json, edit_weights, write_checkpoint
from support.cli import json_lines
from support.exports import export
from support.litert import LiteRT
from tokenizers import Tokenizer

PAIR = ("a good film", "not very bad")


def logits_by_litert(model, checkpoint, with_types):
    encoding = Tokenizer.from_file(str(checkpoint / "tokenizer.json")).encode(*PAIR)
    ids, types = np.array([encoding.ids]), np.array([encoding.type_ids]) * with_types
    feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": types}
    return LiteRT(model).run(feed)["logits"]


def logits_from_text(model):
    return json_lines("run", model, PAIR[0], "--pair", PAIR[1], "--raw")[0]["outputs"]["logits"]


def name_inputs(checkpoint, with_types):
    names = ["input_ids", "attention_mask", *(["token_type_ids"] if with_types else [])]
    edit_json(checkpoint / "tokenizer_config.json", model_input_names=names)


@pytest.mark.parametrize(("family", "with_types"), [("bert", False), ("bert", True), ("big_bird", True)])
def test_the_tokenizers_input_names_decide(tmp_path, family, with_types):
    checkpoint = write_checkpoint(tmp_path / "checkpoint", family)
    name_inputs(checkpoint, with_types)
    model = export(checkpoint, tmp_path / "exported")
    right, wrong = (logits_by_litert(model, checkpoint, types) for types in (with_types, not with_types))
    assert np.abs(right - wrong).max() > 0.01
    np.testing.assert_allclose(logits_from_text(model), right, atol=1e-4)


def test_without_types_xlm_adds_no_vector_for_them(tmp_path):
    checkpoint = write_checkpoint(tmp_path / "checkpoint", "xlm")
    expected = logits_by_litert(export(checkpoint, tmp_path / "typed"), checkpoint, with_types=False)

    def move_type_zero_into_positions(weights):
        positions = "transformer.position_embeddings.weight"
        return weights | {positions: weights[positions] + weights["transformer.embeddings.weight"][0]}

    name_inputs(edit_weights(checkpoint, move_type_zero_into_positions), with_types=False)
    np.testing.assert_allclose(
        logits_from_text(export(checkpoint, tmp_path / "untyped")), expected, atol=1e-4
    )
