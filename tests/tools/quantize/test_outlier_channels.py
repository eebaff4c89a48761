"""A few huge channels, as decoder-style models have, must not use up the steps of dynamic int8."""

import numpy as np
from support.checkpoints import edit_weights, token_row, write_checkpoint
from support.exports import export, run_tensors
from support.litert import LiteRT
from support.quantized import relative_error

HUGE = 100


def with_huge_channels(weights):
    """The same function, in which one channel of each dense layer's input is far larger."""
    for layer in ["layers.0", "layers.1"]:
        for source, readers in [
            ("input_layernorm", ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"]),
            ("post_attention_layernorm", ["mlp.gate_proj", "mlp.up_proj"]),
            ("mlp.up_proj", ["mlp.down_proj"]),
        ]:
            weights[f"{layer}.{source}.weight"][3] *= HUGE
            for reader in readers:
                weights[f"{layer}.{reader}.weight"][:, 3] /= HUGE
    return weights


def test_huge_channels_are_shrunk(tmp_path):
    checkpoint = write_checkpoint(tmp_path / "checkpoint", "llama", "feature-extraction")
    ids = token_row(40)[0][None]
    feed = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
    expected = LiteRT(export(checkpoint, tmp_path / "float")).run(feed)["last_hidden_state"]
    model = export(
        edit_weights(checkpoint, with_huge_channels), tmp_path / "int8", "--quantize", "int8-dynamic"
    )
    for outputs in [LiteRT(model).run(feed), run_tensors(model, [feed])[0]]:
        assert relative_error(expected, outputs["last_hidden_state"]) < 0.1
