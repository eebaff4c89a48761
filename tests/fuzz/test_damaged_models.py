"""Models that are cut short or garbled give an answer or a message: no crash and no hang."""

import pytest
from fuzz.seeds import (
    MAKERS,
    android,
    checkpoints,
    indexes,
    languages,
    models,
    operators,
    tokenizers,
    write_seeds,
)
from support.cli import ROOT
from support.device_build import run_program

pytestmark = pytest.mark.unsanitized  # there the fuzzers do this work


def kind(name, target, makers, count):
    marks = [pytest.mark.cross] if target in ["model", "tokenizer", "index", "languages"] else []
    return pytest.param(target, makers, count, id=name, marks=marks)


@pytest.mark.parametrize(
    "target, makers, count",
    [
        kind("exported", "model", [models.exported], 3000),
        kind("trained and described", "model", [models.described], 1500),
        kind("other tools' operators", "model", [operators.builtin, operators.custom], 2500),
        kind("stored tokenizers", "tokenizer", [tokenizers.stored], 1000),
        kind("android", "android", [android.language_identifiers, android.annotators], 2000),
        kind("safetensors", "safetensors", [checkpoints.safetensors], 500),
        kind("pytorch", "pickle", [checkpoints.pickles], 500),
        kind("indexes", "index", [indexes.files], 1000),
        kind("language identifiers", "languages", [languages.identifiers], 500),
    ],
)
def test_damaged_models(target, makers, count, tmp_path):
    accepted = run_program("damage", target, count, *write_seeds(makers, tmp_path / "seeds", tmp_path))
    # Damage to a weight goes unnoticed, and damage to the structure must not.
    assert count / 20 < int(accepted) < count * 0.9


@pytest.mark.cross
@pytest.mark.parametrize(
    "corpus, target", [("model", "model"), ("metadata", "model"), ("tokenizer", "tokenizer")]
)
def test_a_fuzz_corpus(corpus, target, tmp_path):
    """Its seeds, and what the fuzzer added in the last `make test-sanitized`."""
    seeds = write_seeds(MAKERS[corpus], tmp_path / "seeds", tmp_path)
    grown = sorted((ROOT / "build-sanitized" / "corpus" / corpus).glob("*"))
    assert int(run_program("damage", target, 0, *seeds, *grown)) > len(seeds) / 3
