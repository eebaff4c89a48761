"""Every builtin operator gives what LiteRT's own kernels give, over seeded shapes, types and options."""

import re

import numpy as np
import pytest
from support.cli import ROOT
from support.litert import OPERATOR_NAMES, run_litert
from support.operator_cases import CASES, Random
from support.small_graphs import Op, SmallGraph, Tensor, constant, fed, integers, options, run_tensors

ROUNDS = 4
MATRIX_PRODUCTS = {"FULLY_CONNECTED", "BATCH_MATMUL", "CONV_2D"}


def assert_matches_litert(graph, xnnpack=False):
    expected = run_litert(graph.path, graph.feeds, xnnpack)
    actual = run_tensors(graph.path, graph.feeds)
    for name, op in graph.producers.items():
        ours, theirs = actual[name], expected[name]
        operands = [(tensor.type, np.shape(tensor.value)) for tensor in op.inputs]
        case = f"{name} of {op.name} on {operands} with {op.options and vars(op.options)}"
        # Nested lists cannot show the dimensions that follow an empty one.
        assert ours.shape == theirs.shape[: ours.ndim if ours.size == 0 else None], case
        if theirs.dtype.kind == "f":
            limits = {"rtol": 1e-5, "atol": op.tolerance.get("absolute", 1e-5)}
        else:
            limits = {"rtol": 0, "atol": op.tolerance.get("steps", 0)}
        np.testing.assert_allclose(
            ours.ravel().astype(float), theirs.ravel().astype(float), err_msg=case, **limits
        )


@pytest.mark.parametrize("name", sorted(CASES))
def test_operator(name, tmp_path):
    random = Random(list(name.encode()))
    operators = [op for _ in range(ROUNDS) for op in CASES[name](name, random)]
    assert_matches_litert(SmallGraph(operators, tmp_path / "model.tflite"))


def test_cases_and_manual_cover_every_known_operator():
    codes = re.findall(r"= (\d+),", (ROOT / "src/device/graph/op_code.h").read_text())
    known = {OPERATOR_NAMES[int(code)] for code in codes} - {"CUSTOM"}
    assert set(CASES) | MATRIX_PRODUCTS == known
    page = (ROOT / "docs/reference/operators.md").read_text()
    rows = [line for line in page.splitlines() if line.startswith("|")]
    assert set(re.findall(r"`([A-Z][A-Z0-9_]+)`", "\n".join(rows))) == known


@pytest.mark.parametrize("name", ["ADD", "SUB"])
@pytest.mark.parametrize("isa", ["", "scalar"])
def test_8_bit_sums_round_as_xnnpack_does(name, isa, tmp_path, monkeypatch):
    monkeypatch.setenv("TEXTLITE_ISA", isa)
    random, operators = Random(3), []
    for type in ["int8", "uint8"] * 4:
        left, right = random.tensor(type, [150, 1]), random.tensor(type, [150])
        chosen = options(name.title(), fusedActivationFunction=random.below(2))
        operators.append(Op(name, [left, right], [random.result(type, 5)], chosen))
    # With a ratio of a half, every other sum is a tie.
    left, right = (fed(np.int8(range(-128, 128, 5)) // by, scale=0.5) for by in [1, 3])
    operators.append(Op(name, [left, right], [Tensor("int8", scale=1.0)], options(name.title())))
    assert_matches_litert(SmallGraph(operators, tmp_path / "model.tflite"), xnnpack=True)


def test_empty_tensors_pass_through(tmp_path):
    x = Random(1).tensor("float32", [2, 3])
    empty, moved, summed = Tensor("float32"), Tensor("float32"), Tensor("float32")
    operators = [
        Op("SLICE", [x, integers([0, 3]), integers([2, 0])], [empty]),
        Op("TRANSPOSE", [empty, integers([1, 0])], [moved]),
        Op("ADD", [moved, constant(np.float32([1, 2]))], [summed], options("Add")),
        Op("SUM", [summed, integers([0])], [Tensor("float32")], options("Reducer")),
        Op("CONCATENATION", [empty, x], [Tensor("float32")], options("Concatenation", axis=1)),
    ]
    assert_matches_litert(SmallGraph(operators, tmp_path / "model.tflite"))


def test_strings_are_gathered_and_reshaped(tmp_path):
    picked = Tensor("string")
    operators = [
        Op(
            "GATHER", [constant(["ja", "", "déjà"]), fed(np.int32([2, 1, 0, 2]))], [picked], options("Gather")
        ),
        Op("RESHAPE", [picked, integers([2, 2])], [Tensor("string")]),
    ]
    graph = SmallGraph(operators, tmp_path / "model.tflite")
    assert run_tensors(graph.path, graph.feeds)["out0"].tolist() == [["déjà", ""], ["ja", "déjà"]]


def test_results_do_not_depend_on_threads(tmp_path):
    random = Random(2)
    steps = [
        ("MUL", [random.tensor("float32", [1, 1, 171])], options("Mul")),
        ("GELU", [], options("Gelu")),
        ("TRANSPOSE", [integers([0, 2, 1])], None),
        ("SOFTMAX", [], options("Softmax", beta=1.0)),
        ("GATHER", [random.tensor("int32", [150], 0, 131)], options("Gather", axis=2)),
        ("CUMSUM", [integers(1)], options("Cumsum")),
        ("MEAN", [integers([1])], options("Reducer")),
    ]
    operators, x = [], random.tensor("float32", [5, 131, 1])
    for name, others, chosen in steps:
        operators.append(Op(name, [x, *others], [x := Tensor("float32")], chosen))
    graph = SmallGraph(operators, tmp_path / "model.tflite")
    assert_matches_litert(graph)
    alone, shared = (run_tensors(graph.path, graph.feeds, "--threads", threads) for threads in [1, 3])
    np.testing.assert_array_equal(alone["out0"], shared["out0"])
