"""DistilBERT fine-tuned on SST-2, as users get it from the hub."""

import csv
import filecmp

import numpy as np
import pytest
from support import checkpoints
from support.cli import json_lines
from support.data import hub_checkpoint, shared
from support.exports import export, feed_of_encodings, run_tensors
from support.growth import measure
from support.litert import LiteRT
from tokenizers import BertWordPieceTokenizer

pytestmark = [pytest.mark.models, pytest.mark.unsanitized]


@pytest.fixture(scope="module")
def checkpoint():
    return hub_checkpoint("distilbert/distilbert-base-uncased-finetuned-sst-2-english")


@pytest.fixture(scope="module")
def int8_model(checkpoint, tmp_path_factory):
    return export(checkpoint, tmp_path_factory.mktemp("sst2") / "sst2.tflite", "--quantize", "int8-dynamic")


def test_float_logits_match_pytorch(checkpoint, tmp_path):
    model = export(checkpoint, tmp_path / "float")
    fixture = checkpoints.fixture()
    feeds, expected = [], []
    for key in (key for key in fixture if key.startswith("sst2/") and key.endswith("/input_ids")):
        ids = fixture[key][None]
        for padding in {0, min(9, 512 - ids.size)}:
            amounts = ((0, 0), (0, padding))
            feeds.append(
                {"input_ids": np.pad(ids, amounts), "attention_mask": np.pad(np.ones_like(ids), amounts)}
            )
            expected.append(fixture[key.replace("input_ids", "logits")])
    assert len(feeds) == 11
    for runtime, answers in [
        ("textlite", run_tensors(model, feeds)),
        ("LiteRT", map(LiteRT(model).run, feeds)),
    ]:
        difference = np.abs(np.array([answer["logits"][0] for answer in answers]) - expected).max()
        print(f"{runtime}: logits within {difference:.2g}")
        assert difference < 1e-4
    model.unlink()


def test_int8_is_small_and_accurate_on_both_runtimes(checkpoint, int8_model):
    assert int8_model.stat().st_size <= 70_000_000
    data = shared("data/sst2/dev.tsv")
    with data.open(newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    answers = json_lines("run", int8_model, "--input", data, "--threads", 1)
    ours = np.array([["NEGATIVE", "POSITIVE"].index(answer["labels"][0]["label"]) for answer in answers])
    accuracy = np.mean(ours == [int(row["label"]) for row in rows])

    litert = LiteRT(int8_model)
    theirs = []
    for row in BertWordPieceTokenizer(str(checkpoint / "vocab.txt")).encode_batch(
        [row["sentence"] for row in rows]
    ):
        theirs.append(litert.run(feed_of_encodings([row]))["probability"].argmax())
    agreement = np.mean(ours == theirs)
    print(f"accuracy {accuracy:.2%}; the same label as LiteRT on {agreement:.2%}")
    assert accuracy >= 0.905
    assert agreement >= 0.99


def test_int8_export_is_lean_and_reproducible(checkpoint, int8_model, tmp_path):
    again = tmp_path / "again.tflite"
    peak_megabytes = measure(["export", "-m", checkpoint, "--quantize", "int8-dynamic", again]).peak_megabytes
    print(f"{again.stat().st_size / 1e6:.1f} MB, written with a peak of {peak_megabytes:.0f} MB")
    assert peak_megabytes < 450
    assert filecmp.cmp(again, int8_model, shallow=False)
