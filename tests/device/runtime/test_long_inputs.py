"""Texts of several blocks of keys, with masks that attention is told of and never builds."""

import numpy as np
import pytest
from support.checkpoints import PAD_ID, edit_config, token_row, write_checkpoint
from support.cli import json_lines
from support.exports import export, run_tensors
from support.litert import LiteRT


def long_model(tmp_path, family, *flags):
    checkpoint = write_checkpoint(tmp_path / "checkpoint", family, "feature-extraction")
    edit_config(checkpoint, max_position_embeddings=8192, sliding_window=70)
    return export(checkpoint, tmp_path / "out", *flags)


@pytest.mark.parametrize(
    ("family", "flags", "tolerance"),
    [
        ("gemma3_text", [], 1e-4),
        ("modernbert", ["--sequence-length", 1100], 1e-4),
        ("qwen3", ["--quantize", "int8-dynamic"], 0.02),
    ],
)
def test_long_texts_match_litert(tmp_path, family, flags, tolerance):
    model = long_model(tmp_path, family, *flags)
    ids, _ = token_row(1100)
    for real in [slice(0, 1100), slice(0, 900), slice(300, 1100)]:
        mask = np.zeros_like(ids)
        mask[real] = 1
        feed = {"input_ids": np.where(mask, ids, PAD_ID)[None], "attention_mask": mask[None]}
        difference = (
            run_tensors(model, [feed])[0]["last_hidden_state"] - LiteRT(model).run(feed)["last_hidden_state"]
        )
        assert np.sqrt(np.mean(difference[0, real] ** 2)) < tolerance
        # Scores near -10000 are rounded coarsely.
        assert np.sqrt(np.mean(difference**2)) < 0.01 + tolerance


@pytest.mark.unsanitized
def test_memory_is_linear_in_the_length(tmp_path):
    model = long_model(tmp_path, "gemma3_text")
    flags = ["--seconds", 0, "--threads", 1, "--tokens"]
    short, long = (json_lines("bench", model, *flags, tokens)[0]["peak_rss_bytes"] for tokens in [8, 4096])
    assert long - short < 4096**2 * 4 / 2  # half of one mask
