"""Writes .tflite files of a few operators with LiteRT's own bindings, and runs them on textlite."""

import json
from dataclasses import dataclass, field

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from support.cli import json_lines
from support.litert import write_model

FIRST_VERSIONS = {"BROADCAST_TO": 2}
MODEL_MAKER_NAMES = [f"serving_default_input_{name}:0" for name in ["word_ids", "type_ids", "mask"]]


@dataclass(eq=False)
class Tensor:
    """A graph input, a constant, or, with no value, what an operator computes."""

    type: str
    value: np.ndarray | None = None
    is_constant: bool = False
    scale: object = None
    zero_point: object = 0
    axis: int = 0
    block: int = 0
    declared_shape: tuple = ()


@dataclass
class Op:
    """`options` is what `options(...)` gives, or a custom operator's bytes."""

    name: str
    inputs: list
    outputs: list
    options: object = None
    tolerance: dict = field(default_factory=dict)


def fed(value, type=None, **quantization):
    value = np.asarray(value)
    return Tensor(type or ("string" if value.dtype.kind == "U" else value.dtype.name), value, **quantization)


def constant(value, type=None, **quantization):
    return fed(value, type, is_constant=True, **quantization)


def integers(value, type="int32"):
    return constant(np.asarray(value, type))


def like(tensor):
    return Tensor(tensor.type, scale=tensor.scale, zero_point=tensor.zero_point)


def options(table, **fields):
    result = getattr(schema, f"{table}OptionsT")()
    for name, value in fields.items():
        assert hasattr(result, name), name
        setattr(result, name, value)
    return result


def type_code(name):
    return getattr(schema.TensorType, name.upper())


class SmallGraph:
    """Its inputs are named in0, in1...; its outputs, which are whatever nothing reads, out0, out1..."""

    def __init__(self, operators, path):
        self.model = schema.ModelT()
        self.model.version, self.model.buffers, self.model.operatorCodes = 3, [schema.BufferT()], []
        self.graph = schema.SubGraphT()
        self.graph.tensors, self.graph.inputs, self.graph.outputs = [], [], []
        self.model.subgraphs = [self.graph]
        self.feeds, self.producers, self._indexes = {}, {}, {}
        self.graph.operators = [self._operator(op) for op in operators]
        read = {tensor for op in operators for tensor in op.inputs}
        for op in operators:
            for tensor in (tensor for tensor in op.outputs if tensor not in read):
                name = self.graph.tensors[self._indexes[tensor]].name = f"out{len(self.producers)}"
                self.producers[name] = op
                self.graph.outputs.append(self._indexes[tensor])
        self.path = write_model(self.model, path)

    def _operator(self, op):
        code, operator = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = getattr(schema.BuiltinOperator, op.name, schema.BuiltinOperator.CUSTOM)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        code.version = FIRST_VERSIONS.get(op.name, 1)
        if code.builtinCode == schema.BuiltinOperator.CUSTOM:
            code.customCode, operator.customOptions = op.name, list(op.options or b"")
        elif op.options:
            operator.builtinOptions = op.options
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, type(op.options).__name__[:-1])
        operator.opcodeIndex = len(self.model.operatorCodes)
        self.model.operatorCodes.append(code)
        operator.inputs = [-1 if tensor is None else self._index(tensor) for tensor in op.inputs]
        operator.outputs = [self._index(tensor) for tensor in op.outputs]
        return operator

    def _index(self, tensor):
        if tensor in self._indexes:
            return self._indexes[tensor]
        stored = schema.TensorT()
        stored.type, stored.quantization = type_code(tensor.type), self._quantization(tensor)
        stored.shape = list(tensor.declared_shape if tensor.value is None else tensor.value.shape)
        index = self._indexes[tensor] = len(self.graph.tensors)
        self.graph.tensors.append(stored)
        stored.name = f"tensor{index}"
        if tensor.is_constant:
            stored.buffer = len(self.model.buffers)
            self.model.buffers.append(schema.BufferT())
            self.model.buffers[-1].data = np.frombuffer(_stored_bytes(tensor), np.uint8)
        elif tensor.value is not None:
            stored.name = f"in{len(self.feeds)}"
            self.feeds[stored.name] = tensor.value
            self.graph.inputs.append(index)
        return index

    def _quantization(self, tensor):
        if tensor.scale is None:
            return None
        result = schema.QuantizationParametersT()
        if tensor.block:
            result.detailsType = schema.QuantizationDetails.BlockwiseQuantization
            result.details = schema.BlockwiseQuantizationT()
            result.details.scales = self._index(constant(tensor.scale.astype("float16")))
            result.details.zeroPoints, result.details.blockSize = -1, tensor.block
        else:
            result.scale = np.atleast_1d(tensor.scale).tolist()
            result.zeroPoint = np.broadcast_to(tensor.zero_point, len(result.scale)).tolist()
            result.quantizedDimension = tensor.axis
        return result


def _stored_bytes(tensor):
    values = tensor.value.ravel()
    if tensor.type == "int4":
        nibbles = np.append(values, [0] * (len(values) % 2)).astype(np.int64) & 15
        return (nibbles[0::2] | nibbles[1::2] << 4).astype(np.uint8).tobytes()
    if tensor.type == "string":
        texts = [text.encode() for text in values]
        offsets = np.cumsum([4 * (len(texts) + 2), *map(len, texts)])
        return np.array([len(texts), *offsets], np.int32).tobytes() + b"".join(texts)
    return values.tobytes()


def bag_of_tokens(path, order=None, names=MODEL_MAKER_NAMES, rows=30522, embeds=False):
    """A classifier in which ids, segments and mask each count. `order` is theirs among the inputs."""
    generator = np.random.default_rng(0)
    inputs = [fed(np.zeros((1, 16), "int32")) for _ in names]
    looked_up = [Tensor("float32") for _ in names]
    joined, mean = Tensor("float32"), Tensor("float32")
    tables = [
        constant(generator.normal(size=(count, 2)).astype("float32")) for count in (rows, 2, 2)[: len(names)]
    ]
    operators = [
        Op("GATHER", [table, ids], [found])
        for table, ids, found in zip(tables, inputs, looked_up, strict=True)
    ]
    operators += [
        Op("CONCATENATION", looked_up, [joined], options("Concatenation", axis=1)),
        Op("MEAN", [joined, integers([1])], [mean]),
    ]
    if not embeds:
        operators.append(Op("SOFTMAX", [mean], [Tensor("float32")], options("Softmax", beta=1)))
    small = SmallGraph(operators, path)
    for index, name in zip(small.graph.inputs, names, strict=True):
        small.graph.tensors[index].name = name
    small.graph.inputs = [small.graph.inputs[position] for position in order or range(len(names))]
    small.graph.tensors[small.graph.outputs[0]].shape = [1, 2]
    return write_model(small.model, path)


def mean_colour(path):
    """A classifier of pictures that are 50 wide and 40 high, with a class for each channel."""
    pixels = fed(np.zeros((1, 40, 50, 3), "float32"))
    weighted, mean = Tensor("float32"), Tensor("float32")
    weights = np.random.default_rng(0).normal(0, 8, (40, 1, 3)).astype("float32")
    operators = [
        Op("MUL", [pixels, constant(weights)], [weighted]),
        Op("MEAN", [weighted, integers([1, 2])], [mean]),
        Op("SOFTMAX", [mean], [Tensor("float32", declared_shape=(1, 3))], options("Softmax", beta=1)),
    ]
    return SmallGraph(operators, path).path


def tensor_line(feeds):
    return json.dumps({name: np.asarray(value).tolist() for name, value in feeds.items()}) + "\n"


def run_tensors(path, feeds, *flags, **process):
    """Output name to array, from `textlite run --tensors`."""
    (line,) = json_lines("run", path, "--tensors", "-", *flags, stdin=tensor_line(feeds), **process)
    return {name: np.asarray(value) for name, value in line["outputs"].items()}
