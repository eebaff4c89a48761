"""Operands that make no sense are refused, with the operator's name and the reason."""

import numpy as np
import pytest
from support.cli import error_of
from support.small_graphs import Op, SmallGraph, Tensor, constant, fed, integers, options, tensor_line


def ones(*shape, type="float32", **quantization):
    return fed(np.ones(shape, type), **quantization)


def weights(*shape):
    return constant(np.ones(shape, "float32"))


def case(reason, name, inputs, chosen=None, outputs=("float32",)):
    return pytest.param(
        Op(name, inputs, [Tensor(type) for type in outputs], chosen), reason, id=f"{name} {reason}"
    )


STRIDES = {"strideH": 1, "strideW": 1}
REFUSALS = [
    case("has 1 inputs", "ADD", [ones(2)]),
    case("input 1 is missing", "ADD", [ones(2), None]),
    case("2 outputs", "TANH", [ones(2)], outputs=["float32"] * 2),
    case("[2, 3] and [2] do not broadcast", "MUL", [ones(2, 3), ones(2)]),
    case("must have one type", "SUB", [ones(2), ones(2, type="int32")]),
    case("int32 operands", "TANH", [ones(2, type="int32")], outputs=["int32"]),
    case("fused activation 4", "ADD", [ones(2), ones(2)], options("Add", fusedActivationFunction=4)),
    case("divided by 0", "DIV", [ones(2, type="int32"), integers([1, 0])], outputs=["int32"]),
    case("axis 2 is out of range", "MEAN", [ones(2, 3), integers([2])]),
    case("must be int32 or int64", "SUM", [ones(2, 3), weights(1)]),
    case("cannot become [4, -1]", "RESHAPE", [ones(2, 3), integers([4, -1])]),
    case("axis 0 twice", "TRANSPOSE", [ones(2, 3), integers([0, 0])]),
    case("does not fit axis 1", "SLICE", [ones(2, 3), integers([0, 2]), integers([1, 2])]),
    case("stride is 0", "STRIDED_SLICE", [ones(4), integers([0]), integers([4]), integers([0])]),
    case("is negative", "PAD", [ones(4), integers([[-1, 0]])]),
    case("past the limit", "TILE", [ones(4), integers([2**62], "int64")]),
    case("negative size -3", "FILL", [fed(np.int32([-3])), weights()]),
    case("does not lead", "RANGE", [ones(), constant(np.float32(5)), constant(np.float32(0))]),
    case("cannot be joined", "CONCATENATION", [ones(2, 3), ones(2, 4)]),
    case("does not give 2 outputs", "UNPACK", [ones(3)], options("Unpack", num=2), ["float32"] * 2),
    case("id 5 is outside a table of 5 rows", "GATHER", [weights(5, 2), fed(np.int32([5]))]),
    case("id -1 is outside", "EMBEDDING_LOOKUP", [fed(np.int32([-1])), weights(5, 2)]),
    case("id 2 is outside", "GATHER_ND", [weights(5, 2), fed(np.int64([[0, 2]]))]),
    case("has no scale", "DEQUANTIZE", [ones(3, type="int8")]),
    case("does not fit the weights", "FULLY_CONNECTED", [ones(1, 3), weights(4, 2)]),
    case("the bias [3]", "FULLY_CONNECTED", [ones(1, 2), weights(4, 2), weights(3)]),
    case("cannot be multiplied", "BATCH_MATMUL", [ones(2, 3), ones(2, 3)]),
    case(
        "channels",
        "CONV_2D",
        [ones(1, 4, 4, 3), weights(2, 1, 1, 2), weights(2)],
        options("Conv2D", **STRIDES),
    ),
    case("must be positive", "MAX_POOL_2D", [ones(1, 4, 4, 3)], options("Pool2D", **STRIDES)),
    case("FlexBuffers", "NGramHash", [fed(["text"])], b"\xff\xff\xff\xff", ["int32"]),
    case("no kernel", "LSH_PROJECTION", [ones(2)]),
]


@pytest.mark.parametrize(("op", "reason"), REFUSALS)
def test_refusal(op, reason, tmp_path):
    graph = SmallGraph([op], tmp_path / "model.tflite")
    message = error_of("run", graph.path, "--tensors", "-", stdin=tensor_line(graph.feeds))
    assert op.name in message and reason in message
