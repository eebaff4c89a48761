"""A graph whose operands were changed at random gives an answer or a message, never a crash."""

import copy
import random
import subprocess

import numpy as np
import pytest
from support.cli import BINARY
from support.operator_cases import CASES, Random
from support.small_graphs import SmallGraph, tensor_line

ROUNDS = 3
EDGES = [0, 1, -1, 2, -2, 7, 2**31 - 1, -(2**31)]
TYPES = ["float32", "float16", "int32", "int64", "int16", "int8", "uint8", "bool"]


def damage(op, chooser):
    tensor = chooser.choice(op.inputs)
    kind = chooser.randrange(7)
    if kind == 0 and op.options:
        names = [name for name, value in vars(op.options).items() if type(value) is int]
        for name in chooser.sample(names, min(len(names), 1)):
            is_byte = name in ["padding", "fusedActivationFunction"] or name.endswith("Type")
            setattr(op.options, name, chooser.choice(EDGES[:6] if is_byte else EDGES))
    elif kind == 1:
        chooser.shuffle(op.inputs)
    elif kind == 2:
        chooser.choice(op.outputs).type = chooser.choice(TYPES)
    elif tensor.value is None or tensor.value.size == 0:
        return
    elif kind == 3:
        tensor.type = chooser.choice(TYPES)
        tensor.value = np.clip(tensor.value, 0, 100).astype(tensor.type)
    elif kind == 4:
        shape = [chooser.choice([0, 1, 1, 2, 3]) for _ in range(chooser.randrange(6))]
        tensor.value, tensor.is_constant = np.resize(tensor.value, shape), True
    else:
        tensor.value = tensor.value.copy()
        tensor.value.flat[chooser.randrange(tensor.value.size)] = np.int64(chooser.choice(EDGES)).astype(
            tensor.value.dtype if tensor.value.itemsize > 2 else "int8"
        )


def assert_survives(path, *arguments, stdin=""):
    process = subprocess.run(
        [BINARY, "run", path, *arguments], input=stdin.encode(), capture_output=True, timeout=60
    )
    message = process.stderr.decode(errors="replace")
    assert process.returncode in [0, 1] and "Sanitizer" not in message and "runtime error" not in message, (
        message
    )


@pytest.mark.parametrize("name", sorted(CASES))
def test_damaged_operands(name, tmp_path):
    chooser = random.Random(name)
    cases = list(CASES[name](name, Random(list(name.encode()))))
    for _ in range(ROUNDS):
        op = copy.deepcopy(chooser.choice(cases))
        for _ in range(chooser.randint(1, 2)):
            damage(op, chooser)
        graph = SmallGraph([op], tmp_path / "model.tflite")
        assert_survives(graph.path, "--tensors", "-", stdin=tensor_line(graph.feeds))
