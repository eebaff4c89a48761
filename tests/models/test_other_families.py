"""One real checkpoint of each family that no other test scores, beside PyTorch."""

import numpy as np
import pytest
from support.cli import json_lines
from support.data import hub_checkpoint
from support.exports import export, run_tensors
from support.litert import LiteRT

pytestmark = pytest.mark.models

CHECKPOINTS = [
    "albert/albert-base-v2",
    "almanach/camembert-base",
    "answerdotai/ModernBERT-base",
    "FacebookAI/xlm-mlm-enfr-1024",
    "flaubert/flaubert_small_cased",
    "google/bigbird-roberta-base",
    "google/electra-small-generator",
    "google/mobilebert-uncased",
    "microsoft/deberta-base",
    "microsoft/deberta-v3-xsmall",
    "YituTech/conv-bert-small",
]
SHORT = "Paris is the capital of France."
LONG = "The river rose for three days, and the town waited on the hill above it. " * 12


@pytest.mark.parametrize("name", CHECKPOINTS)
def test_token_vectors_match_pytorch(name, tmp_path):
    import torch
    import transformers

    checkpoint = hub_checkpoint(name)
    model = export(name, tmp_path / "folder", "--task", "feature-extraction")
    tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint)
    original = transformers.AutoModel.from_pretrained(name, dtype=torch.float32)
    litert = LiteRT(model)
    for text in [SHORT, LONG]:
        encoded = tokenizer(text, return_token_type_ids=True, return_tensors="np")
        assert json_lines("tokenize", model, text)[0]["ids"] == encoded["input_ids"][0].tolist()
        feed = {key: encoded[key] for key in litert.inputs}
        with torch.no_grad():
            expected = original(**{key: torch.tensor(value) for key, value in feed.items()})[0].numpy()
        for runtime, outputs in [("textlite", run_tensors(model, [feed])[0]), ("LiteRT", litert.run(feed))]:
            by_token = np.abs(outputs["last_hidden_state"] - expected).max(axis=-1)
            usual, worst = np.median(by_token), by_token.max()
            print(f"{name}, {by_token.size} tokens, {runtime}: median {usual:.2g}, worst {worst:.2g}")
            # A few of ModernBERT's tokens magnify rounding: there PyTorch is 0.003 from its own float64.
            assert usual < 1e-4
            assert worst < 2e-3 * np.abs(expected).max()
    model.unlink()
