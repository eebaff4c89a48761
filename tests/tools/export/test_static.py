"""Static embedders, imported beside the model2vec package, and distilled beside NumPy."""

import json

import numpy as np
import pytest
from model2vec import StaticModel
from safetensors.numpy import save_file
from support import checkpoints
from support.checkpoint_cases import VOCABULARY_SIZE
from support.checkpoints import SPECIAL_TOKENS, tokenizer_json
from support.cli import json_lines, textlite
from support.exports import export, feed_of_encodings, refusal, run_texts
from support.litert import LiteRT
from support.quantized import sentences, write_texts
from support.static_models import TABLE, saved_by_model2vec
from tokenizers import Tokenizer, models, pre_tokenizers

TEXTS = [
    "The film was good.",
    "",
    "😀",
    "Zoë 😀 [UNK] is [MASK]",
    "a " * 600 + "b",
    "the" + " " * 2000 + "film",
]


def embeddings(model, texts=TEXTS, **options):
    rows = "".join(json.dumps({"text": text}) + "\n" for text in texts)
    return np.array(
        [line["embedding"] for line in json_lines("run", model, "--input", "-", stdin=rows, **options)]
    )


def unigram():
    pieces = ["<unk>", "▁", "▁the", *"abcdefghijklmnopqrstuvwxyz"]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], 0))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    return {"tokenizer": tokenizer, "vectors": TABLE[: len(pieces)]}


VARIANTS = {
    "plain": dict,
    "normalized": lambda: {"normalize": True, "max_length": None},
    "int8": lambda: {"vectors": (TABLE * 30).astype(np.int8), "normalize": True, "max_length": 4},
    "clustered": lambda: {
        "vectors": TABLE[:7].astype(np.float64),
        "token_mapping": np.arange(VOCABULARY_SIZE) % 7,
        "weights": np.linspace(0.1, 2, VOCABULARY_SIZE),
    },
    "unigram": unigram,
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_model2vec_folders_match_the_package(tmp_path, variant):
    folder = saved_by_model2vec(tmp_path / "in", **VARIANTS[variant]())
    expected = StaticModel.from_pretrained(folder).encode(TEXTS)
    model = export(folder, tmp_path / "model.tflite")
    np.testing.assert_allclose(embeddings(model), expected, atol=1e-4)
    np.testing.assert_allclose(embeddings(model, env={"TEXTLITE_FUSE": "0"}), expected, atol=1e-4)
    encoding = Tokenizer.from_file(str(folder / "tokenizer.json")).encode(TEXTS[3], add_special_tokens=False)
    np.testing.assert_allclose(
        LiteRT(model).run(feed_of_encodings([encoding]))["embedding"][0], expected[3], atol=1e-4
    )


def test_the_first_folders_had_neither_modules_nor_a_type(tmp_path):
    folder = saved_by_model2vec(tmp_path / "in", normalize=True)
    expected = StaticModel.from_pretrained(folder, dimensionality=9).encode(TEXTS)
    (folder / "modules.json").unlink()
    checkpoints.write_json(folder / "config.json", {"apply_pca": 256, "normalize": True})
    np.testing.assert_allclose(
        embeddings(export(folder, tmp_path / "out", "--dimensions", 9)), expected, atol=1e-4
    )


def test_static_embedding_folders_count_unknown_tokens_and_cut_nothing(tmp_path):
    module = tmp_path / "in" / "0_StaticEmbedding"
    listed = {
        "idx": 0,
        "name": "0",
        "path": module.name,
        "type": "sentence_transformers.models.StaticEmbedding",
    }
    checkpoints.write_json(tmp_path / "in" / "modules.json", [listed])
    module.mkdir()
    save_file({"embedding.weight": TABLE}, module / "model.safetensors")
    (module / "tokenizer.json").write_text(tokenizer_json())
    encodings = Tokenizer.from_str(tokenizer_json()).encode_batch(TEXTS, add_special_tokens=False)
    expected = [TABLE[row.ids].sum(0) / max(1, len(row.ids)) for row in encodings]
    np.testing.assert_allclose(
        embeddings(export(module.parent, tmp_path / "model.tflite")), expected, atol=1e-4
    )


@pytest.mark.parametrize(("mode", "tolerance"), [("fp16", 1e-3), ("int8-dynamic", 0.01), ("int4", 0.1)])
def test_tables_quantize_and_trim(tmp_path, mode, tolerance):
    folder = saved_by_model2vec(tmp_path / "in", normalize=True)
    corpus = write_texts(tmp_path / "corpus.txt", TEXTS[:1] * 3)
    model = export(folder, tmp_path / "model.tflite", "--quantize", mode, "--trim-vocabulary", corpus)
    found = embeddings(model, TEXTS[:3])
    np.testing.assert_allclose(found, embeddings(model, TEXTS[:3], env={"TEXTLITE_FUSE": "0"}), atol=1e-6)
    assert 0 < np.abs(found - StaticModel.from_pretrained(folder).encode(TEXTS[:3])).max() < tolerance


@pytest.mark.parametrize("flags", [["--frozen"], []])
def test_a_static_model_serves_as_an_encoder(tmp_path, flags):
    rows = [
        f"{word} {text},{word}"
        for text in ["the film", "it was", "this", "a movie"] * 8
        for word in ["good", "bad"]
    ]
    (tmp_path / "rows.csv").write_text("\n".join(["text,label", *rows]))
    folder = saved_by_model2vec(tmp_path / "in", normalize=True)
    textlite(
        "train", tmp_path / "rows.csv", tmp_path / "model.tflite", "--encoder", folder, "--threads", 1, *flags
    )
    answers = run_texts(tmp_path / "model.tflite", ["good", "bad"])
    assert [answer["labels"][0]["label"] for answer in answers] == ["good", "bad"]


def test_parts_that_would_be_lost_are_refused(tmp_path):
    folder = saved_by_model2vec(tmp_path / "in")
    (folder / "pipeline.skops").touch()
    assert "classifiers" in refusal(folder)
    (folder / "pipeline.skops").unlink()
    for weights, message in [
        ({"embeddings": TABLE[:9]}, "only 9"),
        ({"embeddings": TABLE, "mapping": np.full(VOCABULARY_SIZE, 500)}, "mapping"),
        ({"embeddings.indices": np.arange(3)}, "embeddings.indices"),
    ]:
        save_file(weights, folder / "model.safetensors")
        assert message in refusal(folder)


def test_distilling_matches_numpy_on_litert_vectors(tmp_path):
    teacher = LiteRT(
        export(checkpoints.write_sentence_model(tmp_path / "bare", "mean"), tmp_path / "teacher.tflite")
    )
    ids = np.arange(len(SPECIAL_TOKENS), VOCABULARY_SIZE)
    feeds = (
        {"input_ids": [[0, id, 2]], "attention_mask": [[1] * 3], "token_type_ids": [[0] * 3]} for id in ids
    )
    vectors = np.array([teacher.run(feed)["embedding"][0] for feed in feeds], np.float64)
    vectors -= vectors.mean(0)
    variances, axes = np.linalg.eigh(vectors.T @ vectors)
    zipf = 1 / (np.arange(len(ids)) + 2)
    weights = np.linalg.norm(vectors, axis=1) / (1e-4 + zipf / zipf.sum())
    table = np.zeros((VOCABULARY_SIZE, 12))
    table[ids] = (
        vectors @ (axes[:, -12:] * (variances[-12:] + 1e-4 * variances[-1]) ** -0.25) * weights[:, None]
    )
    texts = sentences(12)
    expected = np.array(
        [table[row.ids].sum(0) for row in Tokenizer.from_str(tokenizer_json()).encode_batch(texts)]
    )
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)

    checkpoint = checkpoints.write_sentence_model(tmp_path / "in", "normalized")
    model = export(
        checkpoint, tmp_path / "model.tflite", "--static", "--dimensions", 12, "--quantize", "float32"
    )
    found = embeddings(model, texts)
    np.testing.assert_allclose(
        found @ found.T, expected @ expected.T, atol=1e-3
    )  # an axis may point either way

    (line,) = json_lines("export", "-m", checkpoint, "--static", tmp_path / "default.tflite")
    assert (line["architecture"], line["smoke_test"]["measure"]) == ("static", "mean cosine")
    assert ".tflite" in textlite("export", "-m", checkpoint, "--static", tmp_path / "out", status=2).stderr
