"""Choices and explanations. Two of these records ask more of a model that another recipe wrote."""

from pathlib import Path

import numpy as np
from compatibility.make.checkpoints import POSITIONS, small_checkpoint
from compatibility.make.exports import ORACLE
from compatibility.make.records import FILES, marked, ranked, record
from support.exports import export
from support.tiny_tasks import encode, litert_outputs, sentence
from support.zero_shot import expected_evidence, name_labels, ranked_choices, zero_shot_scores

LABELS = ["contradiction", "entailment", "neutral"]
TEXT = "Zoë 😀 is not good"
CHOICES = ["a film", "very bad", "Paris"]


def inference(path):
    checkpoint = name_labels(small_checkpoint("bert+text-classification"), LABELS)
    export(checkpoint, path)
    bare = export(checkpoint, Path("bare"))

    def example(text=TEXT, choices=CHOICES, **options):
        answer = ranked_choices(choices, zero_shot_scores(bare, text, choices, 1, limit=POSITIONS, **options))
        return {"text": text, "choices": choices, **options, "answer": marked(answer, len(text) > 100)}

    def probabilities(text):
        return litert_outputs(path, encode(text))["probability"].astype(np.float64)

    explained = example()
    explained["answer"]["evidence"] = expected_evidence(
        TEXT, lambda text: zero_shot_scores(bare, text, CHOICES, 1)
    )
    classified = ranked(dict(zip(LABELS, probabilities(TEXT), strict=True)))
    examples = [
        example(template="it is {} é"),
        example(multi_label=True),
        example(choices=CHOICES[:1]),
        example(sentence(1, 90), ["a film", "the film was very good " * 7]),
        explained,
        {"text": TEXT, "answer": classified | {"evidence": expected_evidence(TEXT, probabilities)}},
    ]
    return record("text-classification", f"{ORACLE}, scored in NumPy", examples, labels=LABELS)


def embedder_choices(_):
    def embed(text):
        return litert_outputs(FILES / "embedder.tflite", encode(text))["embedding"]  # of length 1

    cosines = [embed(TEXT) @ embed(f"not {choice}") for choice in CHOICES]
    example = {
        "text": TEXT,
        "choices": CHOICES,
        "template": "not {}",
        "answer": ranked_choices(CHOICES, cosines),
    }
    return record("feature-extraction", ORACLE, [example], model="embedder.tflite")


def cross_encoder_choices(_):
    model = FILES / "cross_encoder.tflite"
    scores = [litert_outputs(model, encode(TEXT, choice))["probability"][0] for choice in CHOICES]
    example = {"text": TEXT, "choices": CHOICES, "answer": ranked_choices(CHOICES, scores)}
    return record("text-classification", ORACLE, [example], model=model.name)


RECIPES = {
    "inference.tflite": inference,
    "embedder_choices": embedder_choices,
    "cross_encoder_choices": cross_encoder_choices,
}
