"""Pins what the runtime recognises in real graphs, so that speed cannot slip away unseen."""

import numpy as np
import pytest
from support.checkpoints import write_checkpoint
from support.cli import json_lines, textlite
from support.data import FIXTURES

PLAIN = {"attention": 2, "layer_norm": 5, "residual": 4, "skips_padding": 1, "first_token_only": 1}
DECODER = PLAIN | {"first_token_only": 0, "mask": 2, "rope": 4, "gate": 2}
EXPECTED = {
    **dict.fromkeys(["bert", "albert", "electra", "roformer", "xlm", "flaubert", "distilbert"], PLAIN),
    **dict.fromkeys(["mpnet", "roberta", "camembert", "xlm-roberta", "big_bird"], PLAIN),
    **dict.fromkeys(["deberta", "deberta-v2"], PLAIN),
    # A convolution over the tokens needs each text at its full length.
    "convbert": PLAIN | {"skips_padding": 0, "first_token_only": 0},
    "mobilebert": PLAIN | {"layer_norm": 0, "residual": 13},
    "modernbert": PLAIN | {"attention": 4, "layer_norm": 10, "residual": 8, "mask": 2, "rope": 8, "gate": 4},
    **dict.fromkeys(["nomic_bert", "gte"], PLAIN | {"rope": 4, "gate": 2}),
    "llama": DECODER,
    "qwen3": DECODER | {"layer_norm": 9},
    "gemma3_text": DECODER | {"layer_norm": 13, "residual": 0, "mask": 3},
}
TEXTS = ["the film was very good", "bad", "what is this movie for and who is it with", "it is not that bad"]


def bench(model, *flags, **options):
    return json_lines("bench", model, "--seconds", 0, "--threads", 1, *flags, **options)[0]


def fusions(model, **options):
    return bench(model, "--profile", **options)["fusions"]


def scores(model, texts, *flags, **options):
    lines = json_lines("run", model, *texts, "--top-k", 99, *flags, **options)
    return [[entry["score"] for entry in sorted(line["labels"], key=lambda e: e["label"])] for line in lines]


def exported(tmp_path, family, *flags):
    write_checkpoint(tmp_path / family, family)
    textlite("export", "-m", tmp_path / family, *flags, tmp_path / "model.tflite")
    return tmp_path / "model.tflite"


@pytest.mark.parametrize("family", EXPECTED)
def test_each_family_is_fused_and_keeps_its_answers(tmp_path, family):
    model = exported(tmp_path, family, "--sequence-length", 32)
    assert EXPECTED[family].items() <= fusions(model).items()
    plain = {"TEXTLITE_FUSE": "0", "TEXTLITE_ISA": "scalar"}
    np.testing.assert_allclose(scores(model, TEXTS), scores(model, TEXTS, env=plain), atol=2e-5)


def test_relative_scores_picked_in_another_way_are_refused_and_not_misread(tmp_path):
    model = exported(tmp_path, "deberta-v2", "--sequence-length", 32)
    first_picks = np.arange(32, 0, -1, dtype=np.int32).tobytes()
    assert first_picks in model.read_bytes()
    model.write_bytes(model.read_bytes().replace(first_picks, bytes(len(first_picks))))
    assert "TEXTLITE_FUSE=0" in textlite("run", model, TEXTS[0], status=1).stderr
    assert json_lines("run", model, TEXTS[0], env={"TEXTLITE_FUSE": "0"})[0]["labels"]


def test_litert_torch_files_get_the_same_fusions():
    model = FIXTURES / "litert_torch" / "bert.tflite"
    assert fusions(model) == PLAIN | {"gelu": 2, "shared_input": 3, "mask": 0, "rope": 0, "gate": 0}
    assert not any(fusions(model, env={"TEXTLITE_FUSE": "0"}).values())


@pytest.mark.parametrize(
    ("family", "mode"),
    [
        ("bert", "int8-dynamic"),
        ("bert", "int4"),
        ("bert", "fp16"),
        ("deberta-v2", "int8-dynamic"),
        ("gemma3_text", "int8-dynamic"),
    ],
)
def test_an_answer_depends_on_neither_threads_nor_neighbours(tmp_path, family, mode):
    model = exported(tmp_path, family, "--quantize", mode)
    alone = [scores(model, [text], "--threads", 1)[0] for text in TEXTS]
    assert scores(model, TEXTS * 20, "--threads", 3) == alone * 20


def test_bench_reports_its_figures_and_refuses_too_many_tokens(tmp_path):
    model = exported(tmp_path, "distilbert", "--sequence-length", 32)
    result = bench(model, "--tokens", 25, env={"TEXTLITE_ISA": "scalar"})
    assert (result["tokens"], result["threads"], result["isa"]) == (25, 1, "scalar")
    assert 0 < result["min_ms"] <= result["median_ms"] <= result["p95_ms"]
    assert result["load_ms"] > 0 and result["peak_rss_bytes"] > model.stat().st_size
    assert "at most 32 tokens" in textlite("bench", model, "--tokens", 33, status=1).stderr
    assert "scalar" in textlite("bench", model, env={"TEXTLITE_ISA": "mmx"}, status=2).stderr
