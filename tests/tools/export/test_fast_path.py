"""Every text family runs on the fused kernels, and texts that run together get their own answers."""

import numpy as np
import pytest
from support import checkpoints
from support.checkpoint_cases import CASES, FAMILIES
from support.cli import json_lines
from support.exports import export, feed_of_encodings, run_texts
from support.litert import LiteRT
from tokenizers import Tokenizer

NAMES = [f"{family}+feature-extraction" for family in FAMILIES if family != "resnet"]
TEXTS = [
    "a good film",
    "Seven wizards quietly judged the boxing match on a frozen lake.",
    "",
    "who was in it?",
]


@pytest.mark.parametrize("name", [*NAMES, "big_bird+token-classification+sparse"])
def test_fused_and_packed_texts_match_litert(name, tmp_path):
    checkpoint = checkpoints.write_case(tmp_path / "checkpoint", CASES[name])
    model = export(checkpoint, tmp_path / "model.tflite", "--task", "feature-extraction")
    (profile,) = json_lines("bench", model, "--profile", "--tokens", 4, "--seconds", 0.001, "--threads", 1)
    assert profile["fusions"]["attention"] == CASES[name].config.get("num_hidden_layers", 2)
    assert profile["fusions"]["skips_padding"] == (not name.startswith("convbert"))

    answers = run_texts(model, TEXTS)
    litert = LiteRT(model)
    encodings = Tokenizer.from_str(checkpoints.tokenizer_json()).encode_batch(TEXTS)
    for answer, row in zip(answers, encodings, strict=True):
        feed = feed_of_encodings([row])
        np.testing.assert_allclose(answer["embedding"], litert.run(feed)["embedding"][0], atol=1e-4)
