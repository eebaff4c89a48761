"""Choices and explanations, worked out from stock LiteRT's outputs."""

import json

import numpy as np
from scipy.special import expit, softmax

from support.checkpoints import write_json
from support.tiny_tasks import encode, litert_outputs


def name_labels(checkpoint, labels):
    config = json.loads((checkpoint / "config.json").read_text())
    config.pop("label2id", None)
    write_json(checkpoint / "config.json", config | {"id2label": dict(enumerate(labels))})
    return checkpoint


def zero_shot_scores(
    bare, text, choices, entailment, template="This example is {}.", multi_label=False, limit=64
):
    """By the steps of the transformers pipeline. `bare` is an export to a folder, which gives logits."""
    pairs = [
        encode(text, template.format(choice), max_length=limit, strategy="only_first") for choice in choices
    ]
    logits = np.array([litert_outputs(bare, pair)["logits"] for pair in pairs], np.float64)
    if multi_label or len(choices) == 1:
        return expit(logits[:, entailment] - logits[:, -1 if entailment == 0 else 0])
    return softmax(logits[:, entailment])


def ranked_choices(choices, scores):
    order = np.argsort(-np.array(scores), kind="stable")
    return {"labels": [{"label": choices[at], "score": float(scores[at]), "index": int(at)} for at in order]}


def log_odds(scores, label):
    return np.log(scores[label] / np.delete(scores, label).sum())


def expected_evidence(text, scores_of, preference=log_odds):
    """For a text whose words are all parted by one space."""
    words, whole = text.split(" "), scores_of(text)
    best, evidence, start = np.argmax(whole), [], 0
    for index, word in enumerate(words):
        without = scores_of(" ".join(words[:index] + words[index + 1 :]))
        weight = float(preference(whole, best) - preference(without, best))
        evidence.append({"text": word, "start": start, "end": start + len(word), "weight": weight})
        start += len(word) + 1
    return sorted(evidence, key=lambda word: -word["weight"])
