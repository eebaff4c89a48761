"""Checkpoints that the libraries save, with their settings drawn at random, beside those libraries.

Each case gives the same answers from text or, only where it has a rare setting, is refused.
"""

import collections
import json
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support.cli import BINARY, json_lines, scores_by_label

pytestmark = pytest.mark.models

# Functions of generated_cases.py, and how many seeds each gets.
MAKERS = {
    "transformers_text": 60,
    "transformers_image": 10,
    "sentence_embedder": 36,
    "cross_encoder": 14,
    "lora_adapter": 30,
    "setfit_classifier": 20,
}
TOLERANCE = {"rel": 1e-3, "abs": 2e-4}


@pytest.fixture(scope="module")
def outcomes():
    counts = collections.defaultdict(collections.Counter)
    yield counts
    for maker, count in [*counts.items(), ("all", sum(counts.values(), collections.Counter()))]:
        print(f"\n{maker}: {count['cases']} cases, {count['matched']} matched, {count['refused']} refused")


def answers(model, question):
    flags = ["--threads", 1, *question.flags]
    first = question.inputs[0]
    if isinstance(first, Path):
        return json_lines("run", model, *question.inputs, *flags)
    if isinstance(first, tuple):
        flags += ["--pair-column", "pair"]
        rows = [{"text": text, "pair": pair} for text, pair in question.inputs]
    else:
        rows = [{"text": text} for text in question.inputs]
    return json_lines("run", model, "--input", "-", *flags, stdin="".join(json.dumps(r) + "\n" for r in rows))


def field_of(line, name):
    if name == "labels":
        return scores_by_label(line)
    if name == "scores":
        return [entry["score"] for entry in line["labels"]]
    if name == "entities":
        return {(entry["label"], entry["end"]): entry["score"] for entry in line["entities"]}
    return np.array(line[name]) if name == "embedding" else line[name]


@pytest.mark.parametrize(("maker", "seed"), [(name, seed) for name in MAKERS for seed in range(MAKERS[name])])
def test_matches_its_library_or_is_refused(maker, seed, outcomes, tmp_path, monkeypatch):
    import torch
    from models import generated_cases
    from models.generated_encoders import Draw

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    torch.manual_seed(seed)
    draw = Draw(random.Random(f"{maker} {seed}"), tmp_path)
    saved = getattr(generated_cases, maker)(draw, tmp_path / "saved")
    outcomes[maker]["cases"] += 1
    print(maker, seed, draw.choices, file=sys.stderr)

    model = tmp_path / ("exported" if saved.as_folder else "model.tflite")
    command = [BINARY, "export", "-m", saved.folder, "--threads", "1", *saved.export_flags, model]
    export = subprocess.run(command, capture_output=True, text=True)
    if export.returncode != 0:
        assert export.returncode == 1 and draw.is_rare, export.stderr
        assert not model.exists()
        outcomes[maker]["refused"] += 1
        return
    for question in saved.questions:
        lines = answers(model, question)
        for given, line, expected in zip(question.inputs, lines, question.expected, strict=True):
            assert field_of(line, question.field) == pytest.approx(expected, **TOLERANCE), given
    outcomes[maker]["matched"] += 1
