"""Quantizes a file, and looks at what came out."""

import json

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from support.checkpoints import WORDS, generator
from support.cli import json_lines
from support.exports import accepting_any_loss
from support.litert import operator_names, read_model, write_model
from support.small_graphs import Op, SmallGraph, Tensor, constant, fed, options

TYPE_NAMES = {code: name.lower() for name, code in vars(schema.TensorType).items() if name.isupper()}

# Every way to quantize that needs no search, by name.
SCHEMES = {
    "fp16": ["--quantize", "fp16"],
    "int8-dynamic": ["--quantize", "int8-dynamic"],
    "int4": ["--quantize", "int4"],
    "int8": ["--quantize", "int8"],
    "int8-fallback": ["--quantize", "int8", "--fallback-to-float"],
    "int8x16": ["--quantize", "int8x16"],
}


def quantize(source, output, *flags):
    """What `quantize --json` printed."""
    return json_lines("quantize", source, output, "--threads", 1, *accepting_any_loss(flags))[0]


def sentences(count, seed="calibration"):
    random = generator(seed)
    return [" ".join(random.choice(WORDS.split(), random.randint(3, 18))) for _ in range(count)]


def write_texts(path, texts):
    path.write_text("".join(text + "\n" for text in texts))
    return path


def write_json_lines(path, rows):
    """Values may be arrays."""
    return write_texts(path, [json.dumps(row, default=np.ndarray.tolist) for row in rows])


def relative_error(expected, actual, least_length=1e-30):
    return np.linalg.norm(np.asarray(actual, float) - expected) / max(np.linalg.norm(expected), least_length)


def operands(path, graph=0):
    """For each operator: its name, and the types of its inputs and then its outputs."""
    model = read_model(path)
    subgraph = model.subgraphs[graph]
    return [
        (
            name,
            [TYPE_NAMES[subgraph.tensors[index].type] for index in [*op.inputs, *op.outputs] if index >= 0],
        )
        for name, op in zip(operator_names(model, graph), subgraph.operators, strict=True)
    ]


def float_arithmetic(path):
    return {name for name, types in operands(path) if "float32" in types} - {"QUANTIZE", "DEQUANTIZE"}


def lookup_graph(path, table):
    ids = fed(np.arange(len(table), dtype="int32"))
    lookup = Op("GATHER", [constant(table.astype("float32")), ids], [Tensor("float32")], options("Gather"))
    graph = SmallGraph([lookup], path)
    graph.graph.tensors[graph.graph.outputs[0]].shape = table.shape
    return write_model(graph.model, path)


def dense_graph(path, after=(), weights=None):
    """FULLY_CONNECTED, and then each of `after`: a name, its options and any more inputs."""
    random = generator("dense")
    weights = random.standard_normal((32, 32)) / 6 if weights is None else weights
    value = Tensor("float32")
    inputs = [fed(np.ones((1, 32), "float32")), constant(weights.astype("float32")), None]
    operators = [Op("FULLY_CONNECTED", inputs, [value], options("FullyConnected"))]
    for name, settings, *more in after:
        operators.append(Op(name, [value, *more], [value := Tensor("float32")], settings))
    graph = SmallGraph(operators, path)
    for tensor in graph.graph.tensors:
        tensor.shape = tensor.shape if tensor.buffer else [1, 32]
    return write_model(graph.model, path)
