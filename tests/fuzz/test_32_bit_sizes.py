"""Files with a size that wraps around to a small one in 32 bits are refused, on every target."""

import numpy as np
import pytest
from support.device_build import run_program
from support.litert import write_model
from support.small_graphs import Op, SmallGraph, Tensor, constant, fed, integers

pytestmark = [pytest.mark.cross, pytest.mark.unsanitized]
WRAP = 1 << 32


def output_of_floats(path, wraps):
    shape = integers([1 + wraps * WRAP // 4])
    SmallGraph([Op("BROADCAST_TO", [fed(np.float32([1])), shape], [Tensor("float32")])], path)


def output_of_strings(path, wraps):
    ids = fed(np.zeros(1 << 14 if wraps else 1, "int32"))
    SmallGraph([Op("GATHER", [constant(["a" * (WRAP >> 14)] * 2), ids], [Tensor("string")])], path)


def look_up(path):
    small = SmallGraph(
        [Op("GATHER", [constant(np.float32([1, 2])), fed(np.int32([0]))], [Tensor("float32")])], path
    )
    return small.model, small.graph.tensors[small.graph.operators[0].inputs[0]]


def shape_of_a_constant(path, wraps):
    model, table = look_up(path)
    table.shape = [2 + wraps * WRAP // 4]
    write_model(model, path)


def offset_of_a_buffer(path, wraps):
    model, table = look_up(path)
    buffer = model.buffers[table.buffer]
    buffer.data, buffer.offset, buffer.size = None, 8 + wraps * WRAP, 8
    write_model(model, path)


@pytest.mark.parametrize(
    "write", [output_of_floats, output_of_strings, shape_of_a_constant, offset_of_a_buffer]
)
@pytest.mark.parametrize("wraps", [False, True])
def test_a_size_that_wraps_is_refused(write, wraps, tmp_path):
    write(tmp_path / "model.tflite", wraps)
    accepted = int(run_program("damage", "model", 0, tmp_path / "model.tflite"))
    assert accepted == (not wraps)
