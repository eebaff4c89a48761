"""Quantizes a file, and looks at what came out."""

import json

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from support.checkpoints import WORDS, generator
from support.cli import json_lines
from support.litert import operator_names, read_model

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
    return json_lines("quantize", source, output, "--threads", 1, *flags)[0]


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
