"""Exports in stock MediaPipe, against `run --tokenizer mediapipe`."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image
from support import mediapipe_tasks
from support.checkpoint_cases import FAMILIES
from support.checkpoints import (
    IMAGE_SIZE,
    pictures,
    write_checkpoint,
    write_json,
    write_sentence_model,
    write_weights,
)
from support.cli import json_lines, scores_by_label, textlite
from support.data import hub_checkpoint, shared
from support.exports import export, run_texts
from support.metadata import read_metadata

TEXTS = [
    "The film was very good!",
    "Café ÉCOLE naïve Москва",
    "東京 is 很好",
    "a [SEP] b\u00a0c",
    "",
    "good bad " * 400,
]
TEXT_FAMILIES = [family for family in FAMILIES if family != "resnet"]


def expect_same_scores(model, texts=TEXTS):
    ours = [scores_by_label(line) for line in run_texts(model, texts, "--tokenizer", "mediapipe")]
    assert ours == [pytest.approx(scores, abs=1e-4) for scores in mediapipe_tasks.classify(model, texts)]
    return ours


def expect_same_vectors(model, texts=TEXTS):
    ours = [line["embedding"] for line in run_texts(model, texts, "--tokenizer", "mediapipe")]
    np.testing.assert_allclose(ours, mediapipe_tasks.embed(model, texts), atol=1e-4)


@pytest.mark.parametrize("family", TEXT_FAMILIES)
def test_classifier(family, tmp_path):
    expect_same_scores(export(write_checkpoint(tmp_path / family, family), tmp_path / "model.tflite"))


@pytest.mark.parametrize("family", ["bert", "mpnet", "mobilebert", "convbert"])
def test_padding_with_id_zero_changes_nothing(family, tmp_path):
    """MediaPipe pads with id 0, which here is [CLS], not the padding token."""
    checkpoint = write_checkpoint(tmp_path / family, family, "feature-extraction")
    fixed = export(checkpoint, tmp_path / "fixed.tflite", "--sequence-length", 32)
    expect_same_vectors(fixed)
    (unpadded,) = run_texts(export(checkpoint, tmp_path / "free.tflite"), TEXTS[:1])
    np.testing.assert_allclose(mediapipe_tasks.embed(fixed, TEXTS[:1])[0], unpadded["embedding"], atol=1e-4)


def test_sentence_model(tmp_path):
    expect_same_vectors(export(write_sentence_model(tmp_path / "model"), tmp_path / "model.tflite"))


def with_real_tokenizer(folder, family, tokenizer, size):
    """A tiny checkpoint whose table is as long as a real vocabulary."""
    from safetensors.numpy import load_file

    write_checkpoint(folder, family)
    config = json.loads((folder / "config.json").read_text())
    shapes = {name: list(weight.shape) for name, weight in load_file(folder / "model.safetensors").items()}
    write_weights(
        folder,
        {
            name: [size, *shape[1:]] if shape[0] == config["vocab_size"] and "embeddings" in name else shape
            for name, shape in shapes.items()
        },
    )
    (folder / "tokenizer.json").unlink()
    (folder / "tokenizer_config.json").unlink()
    shutil.copytree(shared(f"data/tokenizers/{tokenizer}"), folder, dirs_exist_ok=True)
    write_json(folder / "config.json", {**config, "vocab_size": size})
    return folder


@pytest.mark.parametrize(
    "family, tokenizer, size, warning",
    [
        ("albert", "albert", 30000, "café"),
        ("mobilebert", "mobilebert", 30522, "Москва"),
        ("camembert", "camembert", 32005, "cased"),  # its ids are shifted, and it has no [CLS]
        ("deberta-v2", "deberta-v3", 128100, "cased"),
    ],
)
def test_real_tokenizers(family, tokenizer, size, warning, tmp_path):
    model = tmp_path / "model.tflite"
    assert (
        warning
        in textlite(
            "export", "-m", with_real_tokenizer(tmp_path / family, family, tokenizer, size), model
        ).stderr
    )
    expect_same_scores(model)
    plain = ["it's a charming and often affecting journey, unquestionably"]
    assert scores_by_label(run_texts(model, plain)[0]) == pytest.approx(
        mediapipe_tasks.classify(model, plain)[0], abs=1e-4
    )


def test_byte_level_bpe_is_beyond_mediapipe(tmp_path):
    model = tmp_path / "model.tflite"
    checkpoint = with_real_tokenizer(tmp_path / "modernbert", "modernbert", "modernbert", 50368)
    assert "byte-level BPE" in textlite("export", "-m", checkpoint, model).stderr
    assert "byte-level BPE" in json_lines("inspect", model)[0]["verdicts"]["mediapipe"]["reason"]
    with pytest.raises(mediapipe_tasks.Refused):
        mediapipe_tasks.classify(model, ["a"])


def test_resnet(tmp_path):
    """The picture has the input's size and the checkpoint crops nothing, so neither side resamples it."""
    picture = tmp_path / "picture.png"
    Image.fromarray((pictures()[0] * 255).astype("uint8")).save(picture)
    lines = {}
    for task in ["image-classification", "feature-extraction"]:
        checkpoint = write_checkpoint(tmp_path / task, "resnet", task)
        steps = json.loads((checkpoint / "preprocessor_config.json").read_text())
        write_json(checkpoint / "preprocessor_config.json", {**steps, "size": IMAGE_SIZE, "crop_pct": 1.0})
        (lines[task],) = json_lines(
            "run", export(checkpoint, tmp_path / f"{task}.tflite"), "--image", picture
        )
    (scores,) = mediapipe_tasks.classify_images(tmp_path / "image-classification.tflite", [picture])
    assert scores_by_label(lines["image-classification"]) == pytest.approx(scores, abs=1e-4)
    (vector,) = mediapipe_tasks.embed_images(tmp_path / "feature-extraction.tflite", [picture])
    np.testing.assert_allclose(lines["feature-extraction"]["embedding"], vector, atol=1e-4)


@pytest.mark.parametrize(
    "task, outputs",
    [("text-classification", [b"probability"]), ("question-answering", [b"start_logits", b"end_logits"])],
)
def test_the_task_librarys_names(task, outputs, tmp_path):
    model = export(write_checkpoint(tmp_path / "bert", task=task), tmp_path / "model.tflite")
    (info,) = read_metadata(model).subgraphMetadata
    assert [tensor.name for tensor in info.inputTensorMetadata] == [b"ids", b"mask", b"segment_ids"]
    assert [tensor.name for tensor in info.outputTensorMetadata] == outputs


@pytest.mark.hub
@pytest.mark.unsanitized
def test_a_real_embedder_and_a_very_long_text(tmp_path):
    model = export(hub_checkpoint("sentence-transformers/all-MiniLM-L6-v2"), tmp_path / "model.tflite")
    expect_same_vectors(model)
    usual, long = (mediapipe_tasks.peak_memory("embed", model, "good " * words) for words in [510, 20_000])
    assert long < 1.5 * usual  # attention over all 20,000 tokens would take gigabytes
