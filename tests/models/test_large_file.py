"""A file past 2 GiB, as Qwen3-0.6B is in float32. It takes too much disk for `make test`."""

import numpy as np
import pytest
from support import checkpoints
from support.checkpoint_cases import CASES
from support.exports import export, run_tensors
from support.litert import LiteRT

pytestmark = [pytest.mark.models, pytest.mark.unsanitized]


def test_litert_reads_weights_behind_the_flatbuffer(tmp_path):
    """Unused rows of the table and idle units of the feed-forward layers fill it."""
    rows, units = 4_000_000, 2_200_000

    def padded(name, weight):
        if "mlp" not in name and "embed_tokens" not in name:
            return weight
        axis = int("down_proj" in name)
        missing = (units if "mlp" in name else rows) - weight.shape[axis]
        return np.pad(weight, [(0, missing * (each == axis)) for each in range(2)])

    checkpoint = checkpoints.write_checkpoint(tmp_path / "in", "qwen3", "feature-extraction")
    checkpoints.edit_config(checkpoint, vocab_size=rows, intermediate_size=units)
    checkpoints.edit_weights(
        checkpoint, lambda weights: {name: padded(name, each) for name, each in weights.items()}
    )
    model = export(checkpoint, tmp_path / "out")
    (checkpoint / "model.safetensors").unlink()
    assert model.stat().st_size > 2**31

    ids = checkpoints.token_row(21)[0][None]
    feed = {"input_ids": ids, "attention_mask": 1 + 0 * ids}
    expected = checkpoints.pytorch_outputs(CASES["qwen3+feature-extraction"], 0)["last_hidden_state"]
    for outputs in [LiteRT(model).run(feed), run_tensors(model, [feed])[0]]:
        np.testing.assert_allclose(outputs["last_hidden_state"][0], expected, atol=1e-4)
    model.unlink()
