"""The accuracy of the defaults, on test splits that no setting was chosen on."""

import pytest
from support.cli import json_lines
from support.data import hub_checkpoint, shared

pytestmark = pytest.mark.models

BANKING = ("banking77/train.csv", "banking77/test.csv")


def trained_accuracy(model, splits, *flags):
    json_lines("train", shared(f"data/{splits[0]}"), model, *flags)
    return json_lines("eval", model, shared(f"data/{splits[1]}"))[0]["value"]


@pytest.mark.parametrize(
    ("splits", "flags", "most_bytes", "least_accuracy"),
    [
        (BANKING, [], 7e5, 0.915),
        (("ag_news/train.csv", "ag_news/test.csv"), [], 1.1e6, 0.905),
        (("sst2/train.tsv", "sst2/dev.tsv"), [], 4.2e5, 0.82),
        (BANKING, ["--max-size", "500kB"], 5e5, 0.885),
    ],
)
def test_ngram_models(tmp_path, splits, flags, most_bytes, least_accuracy):
    assert trained_accuracy(tmp_path / "model.tflite", splits, *flags) >= least_accuracy
    assert (tmp_path / "model.tflite").stat().st_size <= most_bytes


def test_head_on_minilm(tmp_path):
    encoder = hub_checkpoint("sentence-transformers/all-MiniLM-L6-v2")
    assert trained_accuracy(tmp_path / "model.tflite", BANKING, "--encoder", encoder, "--frozen") >= 0.92
