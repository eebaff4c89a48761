"""Real models that rank choices, beside the libraries that they were made for."""

import pytest
from support.cli import json_lines, scores_by_label
from support.data import hub_checkpoint
from support.exports import export

pytestmark = pytest.mark.models
LABELS = ["travel", "cooking", "money and banks", "sport"]
TEXTS = [
    "One day I will see the world.",
    "My card was charged twice, and I want a refund!",
    "Fry the onions, then add crème fraîche 😋",
    "They won the cup on penalties. " * 100,
]


@pytest.mark.parametrize(
    "labels, options, flags",
    [
        (LABELS, {}, []),
        (LABELS, {"multi_label": True}, ["--multi-label"]),
        (LABELS[:1], {"hypothesis_template": "This is about {}."}, ["--template", "This is about {}."]),
    ],
)
def test_an_nli_model(labels, options, flags, tmp_path):
    from transformers import pipeline

    checkpoint = hub_checkpoint("cross-encoder/nli-MiniLM2-L6-H768")
    model = export(checkpoint, tmp_path / "model.tflite")
    theirs = pipeline("zero-shot-classification", model=str(checkpoint))(TEXTS, labels, **options)
    ours = json_lines("run", model, *TEXTS, *(f"--choice={label}" for label in labels), *flags)
    differences = [
        abs(scores_by_label(line)[label] - score)
        for line, row in zip(ours, theirs, strict=True)
        for label, score in zip(row["labels"], row["scores"], strict=True)
    ]
    print(f"largest difference {max(differences):.1e}")
    assert max(differences) < 1e-4


def test_reranking(tmp_path):
    from sentence_transformers import CrossEncoder

    checkpoint = hub_checkpoint("cross-encoder/ms-marco-MiniLM-L6-v2")
    model, query = export(checkpoint, tmp_path / "model.tflite"), "how do I get my money back"
    (ours,) = json_lines("run", model, query, *(f"--choice={text}" for text in TEXTS))
    theirs = CrossEncoder(str(checkpoint)).rank(query, TEXTS)
    assert [label["index"] for label in ours["labels"]] == [hit["corpus_id"] for hit in theirs]
    assert [label["score"] for label in ours["labels"]] == pytest.approx(
        [hit["score"] for hit in theirs], abs=1e-3
    )
