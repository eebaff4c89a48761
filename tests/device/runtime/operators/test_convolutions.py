"""Float convolutions give LiteRT's results, whether they gather windows or use Winograd's transform."""

import numpy as np
import pytest
from support.litert import run_litert
from support.operator_cases import Random
from support.small_graphs import Op, SmallGraph, Tensor, constant, options, run_tensors

SAME, VALID = 0, 1
NONE, RELU, RELU6 = 0, 1, 3

# image, filter, stride, padding, activation
CONVOLUTIONS = {
    "strided": ([2, 9, 8, 5], [70, 3, 2, 5], 2, SAME, RELU),
    "grouped": ([1, 11, 10, 64], [64, 3, 3, 32], 1, SAME, RELU6),
    "pointwise": ([1, 5, 5, 800], [128, 1, 1, 800], 1, VALID, RELU),
    "winograd": ([1, 10, 12, 32], [64, 3, 3, 32], 1, SAME, RELU),
    "winograd, odd sizes in bands": ([2, 23, 13, 35], [33, 3, 3, 35], 1, SAME, RELU6),
    "winograd, no padding": ([1, 12, 11, 32], [40, 3, 3, 32], 1, VALID, NONE),
    "winograd, one line": ([1, 1, 131, 32], [32, 3, 3, 32], 1, SAME, NONE),
}


@pytest.mark.parametrize("residual", [False, True])
@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_convolution(name, residual, tmp_path):
    image, filter, stride, padding, activation = CONVOLUTIONS[name]
    random = Random(list(name.encode()))
    reach = 6 / np.prod(filter[1:]) ** 0.5
    operands = [
        random.tensor("float32", image),
        constant(random.tensor("float32", filter, -reach, reach).value),
        constant(random.tensor("float32", filter[:1]).value),
    ]
    window = {"strideH": stride, "strideW": stride, "dilationHFactor": 1, "dilationWFactor": 1}
    chosen = options(
        "Conv2D", padding=padding, fusedActivationFunction=NONE if residual else activation, **window
    )
    operators = [Op("CONV_2D", operands, [result := Tensor("float32")], chosen)]
    if residual:
        sizes = [-(-(image[axis] - padding * (filter[axis] - 1)) // stride) for axis in [1, 2]]
        shortcut = random.tensor("float32", [image[0], *sizes, filter[0]])
        finish = options("Add", fusedActivationFunction=activation)
        operators.append(Op("ADD", [result, shortcut], [Tensor("float32")], finish))
    graph = SmallGraph(operators, tmp_path / "model.tflite")

    expected = run_litert(graph.path, graph.feeds, False)["out0"]
    alone, shared = (run_tensors(graph.path, graph.feeds, "--threads", threads)["out0"] for threads in [1, 3])
    np.testing.assert_allclose(alone, expected, atol=1e-4)
    np.testing.assert_array_equal(alone, shared)
