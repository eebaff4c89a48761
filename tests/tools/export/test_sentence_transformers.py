"""sentence-transformers checkpoints, from the text to the embedding."""

import json
import shutil

import numpy as np
import pytest
from support import checkpoints
from support.checkpoint_cases import SENTENCE_CASES, SENTENCE_LIMIT, SENTENCES
from support.cli import error_of
from support.exports import export, feed_of_encodings, run_texts
from support.litert import LiteRT
from tokenizers import Tokenizer


def embeddings(model):
    return np.array([line["embedding"] for line in run_texts(model, SENTENCES)])


@pytest.mark.parametrize("name", SENTENCE_CASES)
def test_embeddings_match_sentence_transformers(name, tmp_path):
    checkpoint = checkpoints.write_sentence_model(tmp_path / "checkpoint", name)
    for output, *flags in [
        ["free.tflite"],
        ["fixed.tflite", "--sequence-length", SENTENCE_LIMIT],
        ["folder"],
    ]:
        found = embeddings(export(checkpoint, tmp_path / output, *flags))
        np.testing.assert_allclose(found, checkpoints.pytorch_embeddings(name), atol=1e-4, err_msg=output)


@pytest.mark.parametrize("name", [name for name in SENTENCE_CASES if "prompt" not in name])
def test_litert_gives_the_embedding_in_a_padded_batch(name, tmp_path):
    tokenizer = Tokenizer.from_str(checkpoints.tokenizer_json())
    tokenizer.enable_truncation(SENTENCE_LIMIT)
    tokenizer.enable_padding()
    feed = feed_of_encodings(tokenizer.encode_batch(SENTENCES))
    model = export(
        checkpoints.write_sentence_model(tmp_path / "checkpoint", name),
        tmp_path / "model.tflite",
        "--batch-size",
        3,
    )
    np.testing.assert_allclose(
        LiteRT(model).run(feed)["embedding"], checkpoints.pytorch_embeddings(name), atol=1e-4
    )


def edit_modules(checkpoint, index, **changes):
    modules = json.loads((checkpoint / "modules.json").read_text())
    modules[index].update(changes)
    checkpoints.write_json(checkpoint / "modules.json", modules)


def test_the_encoder_may_have_its_own_folder(tmp_path):
    checkpoint = checkpoints.write_sentence_model(tmp_path / "checkpoint")
    (checkpoint / "0_Transformer").mkdir()
    for name in [
        "config.json",
        "model.safetensors",
        "tokenizer.json",
        "tokenizer_config.json",
        "sentence_bert_config.json",
    ]:
        shutil.move(checkpoint / name, checkpoint / "0_Transformer")
    edit_modules(
        checkpoint, 0, path="0_Transformer", type="sentence_transformers.base.modules.transformer.Transformer"
    )
    found = embeddings(export(checkpoint, tmp_path / "model.tflite"))
    np.testing.assert_allclose(found, checkpoints.pytorch_embeddings("normalized"), atol=1e-4)


@pytest.mark.parametrize(
    ("index", "kind"),
    [
        (0, "sentence_transformers.models.WordEmbeddings"),
        (1, "sentence_transformers.models.CNN"),
        (2, "sentence_transformers.models.Router"),
        (2, "my_package.Normalize"),
    ],
)
def test_an_unknown_module_is_refused_by_name(index, kind, tmp_path):
    checkpoint = checkpoints.write_sentence_model(tmp_path / "checkpoint")
    edit_modules(checkpoint, index, type=kind)
    assert kind in error_of("export", "-m", checkpoint, tmp_path / "model.tflite")
