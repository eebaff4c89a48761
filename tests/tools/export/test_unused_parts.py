"""Trained weights and files that an export would leave out."""

import numpy as np
import pytest
from support.checkpoints import edit_config, edit_weights, write_checkpoint, write_sentence_model
from support.cli import json_lines
from support.exports import export, refusal

FEATURES = ["--task", "feature-extraction"]


def add_weights(checkpoint, *names):
    return edit_weights(
        checkpoint, lambda weights: weights | {name: np.ones((2, 32), np.float32) for name in names}
    )


@pytest.mark.parametrize(
    ("family", "task", "architecture", "name"),
    [
        ("bert", "feature-extraction", "SentimentModel", "classifier.weight"),
        ("bert", "feature-extraction", "HF_ColBERT", "linear.weight"),
        ("bert", "feature-extraction", "BertModel", "bert.encoder.layer.2.output.dense.weight"),
        ("bert", "feature-extraction", "BertModel", "pooler.attention.weight"),
        ("electra", "feature-extraction", "ElectraForPreTraining", "discriminator_predictions.dense.weight"),
        ("bert", "token-classification", "BertForTokenClassification", "crf.transitions"),
        ("bert", "text-classification", "BertForSequenceClassification", "embeddings.LayerNorm.weight"),
    ],
)
def test_unused_weights_are_named_unless_features_are_asked_for(family, task, architecture, name, tmp_path):
    checkpoint = edit_config(
        write_checkpoint(tmp_path / "checkpoint", family, task), architectures=[architecture]
    )
    features = export(checkpoint, tmp_path / "before.tflite", *FEATURES).read_bytes()
    message = refusal(add_weights(checkpoint, name))
    assert f": {name};" in message and "--task feature-extraction" in message
    assert export(checkpoint, tmp_path / "after.tflite", *FEATURES).read_bytes() == features


def test_many_unused_weights_are_counted(tmp_path):
    assert "and 10 more" in refusal(
        edit_config(write_checkpoint(tmp_path / "checkpoint"), num_hidden_layers=1)
    )


def test_a_sentence_model_with_unused_weights_is_refused(tmp_path):
    assert "linear.weight" in refusal(
        add_weights(write_sentence_model(tmp_path / "checkpoint"), "linear.weight")
    )


def test_a_class_of_the_authors_own_needs_the_task_flag(tmp_path):
    checkpoint = write_checkpoint(tmp_path / "checkpoint", "roberta", "token-classification")
    assert "choose with --task" in refusal(edit_config(checkpoint, architectures=["MeanPoolingClassifier"]))


def test_a_standard_head_in_a_class_called_model_exports_with_the_task_flag(tmp_path):
    checkpoint = write_checkpoint(tmp_path / "checkpoint")
    usual = export(checkpoint, tmp_path / "usual.tflite").read_bytes()
    edit_config(checkpoint, architectures=["SentimentModel"])
    assert export(checkpoint, tmp_path / "own.tflite", "--task", "text-classification").read_bytes() == usual


@pytest.mark.parametrize(
    ("family", "names"),
    [
        (
            "bert",
            ["bert.pooler.dense.weight", "cls.seq_relationship.weight", "cls.predictions.decoder.weight"],
        ),
        ("albert", ["albert.pooler.weight", "sop_classifier.classifier.weight", "predictions.bias"]),
        ("roberta", ["roberta.pooler.dense.weight", "lm_head.dense.weight"]),
        ("deberta-v2", ["mask_predictions.dense.weight", "deberta.embeddings.position_embeddings.weight"]),
        ("xlm", ["transformer.lang_embeddings.weight"]),
        ("modernbert", ["model.layers.0.attn.rotary_emb.inv_freq", "decoder.bias"]),
    ],
)
def test_what_pretraining_left_behind_changes_nothing(family, names, tmp_path):
    checkpoint = write_checkpoint(tmp_path / "checkpoint", family, "token-classification")
    before = export(checkpoint, tmp_path / "before.tflite").read_bytes()
    assert export(add_weights(checkpoint, *names), tmp_path / "after.tflite").read_bytes() == before


@pytest.mark.parametrize(
    "name",
    ["classifier.pt", "head.safetensors", "1_Pooling", "adapter_model.safetensors", "config_setfit.json"],
)
def test_a_stray_part_beside_a_bare_encoder_is_named(name, tmp_path):
    checkpoint = write_checkpoint(tmp_path / "checkpoint", task="feature-extraction")
    (checkpoint / name).touch()
    assert name in refusal(checkpoint)
    export(checkpoint, tmp_path / "model.tflite", *FEATURES)


def test_a_trainers_own_files_are_no_part_of_the_model(tmp_path):
    checkpoint = write_checkpoint(tmp_path / "checkpoint", task="feature-extraction")
    for name in [
        "optimizer.pt",
        "scheduler.pt",
        "rng_state_0.pth",
        "training_args.bin",
        "._model.safetensors",
    ]:
        (checkpoint / name).touch()
    assert (
        json_lines("export", "-m", checkpoint, tmp_path / "model.tflite")[0]["task"] == "feature-extraction"
    )
