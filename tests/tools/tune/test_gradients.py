"""The backward pass and one step of AdamW, beside PyTorch's, for every family and switch."""

import json
import re
import shutil
import subprocess
from collections import Counter

import pytest
from safetensors.numpy import load_file, save_file
from support import gradient_cases
from support.cli import BINARY

EXPECTED = json.loads(gradient_cases.FIXTURE.read_text())
DISTANCE = 2**-7
# XLM's token types are rows of its word table, and DeBERTa projects its positions as it does its tokens.
ALSO_COPIED = r"transformer\.embeddings\.weight|(query|key)_proj"


def moved(folder, copy, distance):
    shutil.copytree(folder, copy)
    for path in copy.rglob("model.safetensors"):
        module = "" if path.parent == copy else f"{path.parent.name}/"
        weights = {
            name: weight + distance * gradient_cases.direction(module + name, weight.shape)
            for name, weight in load_file(path).items()
        }
        save_file(weights, path, {"format": "pt"})
    return copy


def probe(name, scratch, precision):
    folder = gradient_cases.write_model(scratch / "model", name)
    texts = " ".join(
        str(value) for ids, types in gradient_cases.texts(name) for value in [len(ids), *ids, *types]
    )
    command = [
        BINARY.with_stem("gradient_probe"),
        "file" if name in gradient_cases.SENTENCE_MODELS else "folder",
        precision,
        str(gradient_cases.WEIGHT_DECAYS.get(name, 0)),
        folder,
        moved(folder, scratch / "ahead", DISTANCE / 2),
        moved(folder, scratch / "behind", -DISTANCE / 2),
    ]
    process = subprocess.run(command, input=texts, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout)


def assert_slopes_match(name, found, tolerance):
    """Each weight that keeps its name is compared alone, and those that the export rearranged as one sum."""
    expected = EXPECTED[name]["slopes"]
    ours = Counter()
    for constant, change in found["changes"].items():
        stem = re.sub(r"(\[\d+:\d+\])?#\d+$", "", constant)
        owners = [own for own in expected if own == stem or own.split(".", 1)[1] == stem]
        ours[owners[0] if len(owners) == 1 else "rearranged"] += change / DISTANCE
    for own in list(ours):
        if re.search(ALSO_COPIED, own):
            change = ours.pop(own)
            ours["rearranged"] += change
    slopes, lengths = Counter(), Counter()
    for own, (slope, length) in expected.items():
        slopes[own if own in ours else "rearranged"] += slope
        lengths[own if own in ours else "rearranged"] += length
    assert len(slopes) > 10
    floor = 1e-3 * max(lengths.values())
    for own in slopes | ours:
        assert ours[own] == pytest.approx(slopes[own], abs=tolerance * (lengths[own] + floor)), own


@pytest.mark.parametrize("name", gradient_cases.NAMES)
def test_gradients_and_one_step_match_pytorch(name, tmp_path):
    found, expected = probe(name, tmp_path, "float32"), EXPECTED[name]
    assert found["loss"] == pytest.approx(expected["loss"], abs=2e-3)
    assert_slopes_match(name, found, 1e-3)

    # DeBERTa's file holds each layer's projection of the positions as a weight of its own, MPNet's a bias
    # for each distance, and XLM's its token types. Those learn apart from what they were made of, so the step
    # is only nearly the same.
    is_untied = name.startswith(("deberta", "mpnet", "xlm+", "flaubert+"))
    gain = expected["loss"] - expected["loss_after_step"]
    assert found["loss"] - found["loss_after_step"] == pytest.approx(gain, rel=0.1 if is_untied else 1e-3)


@pytest.mark.parametrize("name", ["bert+token-classification+odd-sizes", "modernbert+text-classification"])
def test_the_fastest_precision_is_near_pytorch(name, tmp_path):
    assert_slopes_match(name, probe(name, tmp_path, "fastest"), 0.1)
