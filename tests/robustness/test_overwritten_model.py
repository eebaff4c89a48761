"""A model that is open keeps its answers when another file is copied over it."""

import json
import shutil
import subprocess

import numpy as np
import pytest
from support.cli import BINARY
from support.litert import LiteRT
from support.small_graphs import Op, SmallGraph, Tensor, constant, fed, tensor_line


def look_up(path, rows, seed):
    """A model that gives the last row of its table."""
    table = constant(np.random.default_rng(seed).normal(size=(rows, 4)).astype("float32"))
    return SmallGraph([Op("GATHER", [table, fed(np.int32([rows - 1]))], [Tensor("float32")])], path)


# Small files are copied, and so is one that another program has open for writing. The rest are mapped.
@pytest.mark.parametrize("rows, open_for_writing", [(2_000, False), (300_000, False), (300_000, True)])
@pytest.mark.parametrize("other_is_shorter", [False, True])
def test_run_gives_the_old_models_answers(rows, open_for_writing, other_is_shorter, tmp_path):
    live = look_up(tmp_path / "live.tflite", rows, seed=0)
    other = look_up(tmp_path / "other.tflite", 2 if other_is_shorter else rows, seed=1)
    (expected,) = LiteRT(shutil.copy(live.path, tmp_path / "kept.tflite")).run(live.feeds).values()
    command = [BINARY, "run", live.path, "--tensors", "-", "--json"]
    with (
        live.path.open("r+b" if open_for_writing else "rb"),
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process,
    ):
        for _ in range(3):
            print(tensor_line(live.feeds).strip(), file=process.stdin, flush=True)
            (found,) = json.loads(process.stdout.readline())["outputs"].values()
            np.testing.assert_allclose(found, expected, rtol=1e-6)
            shutil.copyfile(other.path, live.path)
    assert process.returncode == 0
