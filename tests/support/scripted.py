"""Tiny BERTs whose outputs for a token depend on that token alone, so that a test can say what they are."""

import json

import numpy as np
from safetensors.numpy import load_file, save_file

from support.checkpoints import TOKENS, write_checkpoint
from support.exports import export


def scripted_model(folder, task, logits, default, *flags, labels=None):
    """`logits` has the head's outputs for some tokens, and every other token gets `default`."""
    checkpoint = write_checkpoint(folder / "checkpoint", task=task)
    weights = load_file(checkpoint / "model.safetensors")
    (table,) = [name for name in weights if "word_embeddings" in name]
    width = weights[table].shape[1]
    weights = {name: np.full_like(value, name.endswith("Norm.weight")) for name, value in weights.items()}

    # Each kind of token has a pair of dimensions, whose values a layer norm leaves as they are.
    states = np.kron(np.eye(width // 2), [1, -1])[: len(logits) + 1] * np.sqrt(width / 2)
    kinds = {token: kind for kind, token in enumerate(logits, start=1)}
    weights[table] = states[[kinds.get(token, 0) for token in TOKENS]]
    head = "qa_outputs" if task == "question-answering" else "classifier"
    weights[f"{head}.weight"] = np.transpose([default, *logits.values()]) @ states / width
    weights[f"{head}.bias"] = np.zeros(len(default))
    weights = {name: np.ascontiguousarray(value, np.float32) for name, value in weights.items()}
    save_file(weights, checkpoint / "model.safetensors")

    if labels:
        config = json.loads((checkpoint / "config.json").read_text())
        config |= {
            "id2label": dict(enumerate(labels)),
            "label2id": {label: i for i, label in enumerate(labels)},
        }
        (checkpoint / "config.json").write_text(json.dumps(config))
    return export(checkpoint, folder / "model.tflite", *flags)


def scripted_tagger(folder, tags, *flags):
    """`tags` has the tag of some words. The others are outside any entity."""
    labels = ["O", *dict.fromkeys(tags.values())]
    logits = {word: 9 * np.eye(len(labels))[labels.index(tag)] for word, tag in tags.items()}
    default = 9 * np.eye(len(labels))[0]
    return scripted_model(folder, "token-classification", logits, default, *flags, labels=labels)
