"""Ten thousand models, cut short or with bits flipped, give an answer or a message: no crash and no hang."""

import subprocess

import pytest
from fuzz.seeds import android, checkpoints, models, operators, write_seeds
from support.cli import BINARY

# The kind of file: its target, what makes it, and how many damaged copies to try.
KINDS = {
    "exported": ("model", [models.exported], 3000),
    "trained and described": ("model", [models.described], 1500),
    "other tools' operators": ("model", [operators.builtin, operators.custom], 2500),
    "android": ("android", [android.language_identifiers, android.annotators], 2000),
    "safetensors": ("safetensors", [checkpoints.safetensors], 500),
    "pytorch": ("pickle", [checkpoints.pickles], 500),
}


@pytest.mark.unsanitized  # there the fuzzers do this work
@pytest.mark.parametrize("kind", KINDS)
def test_damaged_models(kind, tmp_path):
    target, makers, count = KINDS[kind]
    seeds = write_seeds(makers, tmp_path / "seeds", tmp_path)
    process = subprocess.run(
        [BINARY.parent / "damage", target, str(count), *seeds],
        capture_output=True,
        text=True,
        errors="replace",
    )
    assert process.returncode == 0, process.stderr[-3000:]
    # Damage to a weight goes unnoticed, and damage to the structure must not.
    assert count / 20 < int(process.stdout) < count * 0.9
