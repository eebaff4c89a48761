"""Values that a mode's numbers cannot hold must not reach a file."""

import pytest
from support.checkpoints import edit_weights, token_row, write_checkpoint
from support.cli import textlite
from support.exports import export, refusal
from support.litert import LiteRT
from support.quantized import relative_error, sentences, write_texts


def magnified(checkpoint, name, factor, rows=slice(None)):
    def edit(weights):
        weights[name][rows] *= factor
        return weights

    return edit_weights(checkpoint, edit)


def embedding(model):
    ids = token_row(20)[0][None]
    feed = {"input_ids": ids, "attention_mask": 1 + 0 * ids, "token_type_ids": 0 * ids}
    return LiteRT(model).run(feed)["embedding"]


@pytest.fixture
def gemma(tmp_path):
    return write_checkpoint(tmp_path / "in", "gemma3_text", "feature-extraction")


@pytest.mark.parametrize(("mode", "limit"), [("fp16", 0.01), ("int8-dynamic", 0.1)])
def test_weights_and_activations_past_float16_keep_their_values(gemma, tmp_path, mode, limit):
    expected = embedding(
        export(magnified(gemma, "layers.0.mlp.down_proj.weight", 1e8), tmp_path / "a.tflite")
    )
    textlite("export", "-m", gemma, "--quantize", mode, tmp_path / "b.tflite")
    assert relative_error(expected, embedding(tmp_path / "b.tflite")) < limit


@pytest.mark.parametrize(
    ("mode", "change"),
    [
        ("int4", ("layers.0.mlp.down_proj.weight", 1e8)),  # its scales are float16
        ("int8", ("embed_tokens.weight", 1e6, 0)),  # the first token swamps the rest
        ("int8x16", ("embed_tokens.weight", 1e6, 0)),
    ],
)
def test_a_mode_that_overflows_is_refused(gemma, tmp_path, mode, change):
    corpus = write_texts(tmp_path / "texts.txt", sentences(40))
    flags = ["--quantize", mode, "--calibration-dataset", corpus, "--sequence-length", 20]
    textlite("export", "-m", gemma, *flags, tmp_path / "usual.tflite")
    assert "nothing was written" in refusal(magnified(gemma, *change), *flags)
