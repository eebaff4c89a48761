"""Functions, arithmetic, reductions and conversions."""

import itertools

import numpy as np

from support.operator_cases.operands import MOVED, ONE_STEP, QUANTIZED, cases_of, weights
from support.small_graphs import Op, Tensor, constant, fed, integers, like, options, type_code


def unit_result(type, signed):
    """The output that LiteRT demands of a function that stays within -1 or 0, and 1."""
    if type not in QUANTIZED:
        return Tensor(type)
    if type == "int16":
        return Tensor(type, scale=2**-15)
    lowest = np.iinfo(type).min
    return Tensor(type, scale=2**-7 if signed else 2**-8, zero_point=lowest + 128 * signed)


def table_tolerance(type):
    """LiteRT's int16 functions interpolate in a table of 512 entries."""
    return {"steps": 40} if type == "int16" else ONE_STEP


UNARY_TYPES = {
    **{name: [] for name in ["CEIL", "COS", "FLOOR", "LOG", "ROUND", "SIN", "SQRT"]},
    **dict.fromkeys(["LEAKY_RELU", "LOGISTIC", "RELU", "RELU6", "TANH"], QUANTIZED),
    **{name: ["int8", "int16"] for name in ["EXP", "GELU", "RSQRT"]},
    "ABS": ["int32", "int8", "int16"],
    "HARD_SWISH": ["int8", "uint8"],
    "NEG": ["int32", "int64"],
    "RELU_N1_TO_1": ["int8", "uint8"],
    "SIGN": ["int32"],
    "SQUARE": [],
}


@cases_of(*UNARY_TYPES)
def unary(name, random):
    for type, shape in itertools.product(["float32", *UNARY_TYPES[name]], [random.shape(), [3, 401]]):
        x = random.tensor(type, shape, low=0.5 if name in ["LOG", "RSQRT", "SQRT"] else -4)
        out = unit_result(type, name == "TANH") if name in ["LOGISTIC", "TANH"] else random.result(type)
        out = random.result(type, 60) if name == "EXP" else out
        chosen = {
            "GELU": options("Gelu", approximate=random.flag()),
            "LEAKY_RELU": options("LeakyRelu", alpha=0.3),
        }
        yield Op(name, [x], [out], chosen.get(name), table_tolerance(type))


@cases_of("LOGICAL_NOT", "LOGICAL_AND", "LOGICAL_OR")
def logical(name, random):
    shape = random.shape()
    shapes = [shape] if name == "LOGICAL_NOT" else [shape, random.broadcast_from(shape)]
    yield Op(name, [random.tensor("bool", each) for each in shapes], [Tensor("bool")])


BINARY_TYPES = {
    **{name: ["int32", "int64", *QUANTIZED] for name in ["ADD", "MUL", "SUB", "MAXIMUM", "MINIMUM"]},
    **{name: ["int32"] for name in ["DIV", "FLOOR_DIV", "POW"]},
    "FLOOR_MOD": ["int32", "int64"],
    "PRELU": ["int8", "uint8"],
    "SQUARED_DIFFERENCE": ["int32", "int8"],
}


@cases_of(*BINARY_TYPES)
def binary(name, random):
    for type in ["float32", *BINARY_TYPES[name]]:
        shape = random.shape() if random.below(4) else [2, 1100]
        left_shape = shape if name == "PRELU" else random.broadcast_from(shape)
        left = random.tensor(type, left_shape, low=0.5 if name == "POW" else -4)
        right = random.tensor(type, random.broadcast_from(shape), low=0 if name == "POW" else -4)
        if name in ["ADD", "MUL"] and random.below(3) == 0:
            left, right = random.tensor(type, [500, 3]), random.tensor(type, [3])
        out, chosen = random.result(type, 8), None
        if "DIV" in name or "MOD" in name:
            right.value[np.abs(right.value) < 0.5] = -3
        if name in ["MAXIMUM", "MINIMUM"]:
            right, out = random.sibling(left, right.value.shape), like(left)
        if name in ["ADD", "SUB", "MUL", "DIV"]:
            chosen = options(name.title(), fusedActivationFunction=random.below(4))
        if name in ["ADD", "SUB"]:
            chosen.potScaleInt16 = False
        yield Op(name, [left, right], [out], chosen, ONE_STEP if type in QUANTIZED else {})


@cases_of("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL")
def comparison(name, random):
    for type in ["float32", "int32", "int64", "int8"] + (["bool"] if name in ["EQUAL", "NOT_EQUAL"] else []):
        left = random.tensor(type, random.shape())
        right = random.sibling(left, random.broadcast_from(left.value.shape))
        right.value.flat[0] = left.value.flat[0]
        yield Op(name, [left, right], [Tensor("bool")])


@cases_of("ADD_N")
def add_n(name, random):
    for type, shape in [("float32", random.shape()), ("int32", random.shape())]:
        yield Op(name, [random.tensor(type, shape) for _ in range(random.below(2, 5))], [Tensor(type)])


@cases_of("SELECT", "SELECT_V2")
def select(name, random):
    for type in MOVED:
        shape = [*random.shape(1, 3), 2]
        shapes = [[shape, shape[:1], []][random.below(3)], shape, shape]
        if name == "SELECT_V2":
            shapes = [random.broadcast_from(shape) for _ in range(3)]
        x = random.tensor(type, shapes[1])
        yield Op(name, [random.tensor("bool", shapes[0]), x, random.sibling(x, shapes[2])], [like(x)])


@cases_of("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD", "REDUCE_ANY", "REDUCE_ALL")
def reduction(name, random):
    types = ["float32", "int32", "int64"] + (["int8", "int16"] if name != "REDUCE_PROD" else [])
    for type in ["bool"] if name in ["REDUCE_ANY", "REDUCE_ALL"] else types:
        shape = (
            random.shape(1, 2) if name == "REDUCE_PROD" else random.shape() if random.below(4) else [3, 1100]
        )
        x = random.tensor(type, shape)
        axes = integers([random.axis(len(shape)) for _ in range(random.below(1, 3))])
        out = random.result(type, {"MEAN": 2, "SUM": 50}[name]) if name in ["MEAN", "SUM"] else like(x)
        tolerance = {"steps": type in QUANTIZED, "absolute": 3e-4 if 1100 in shape else 2e-5}
        yield Op(name, [x, axes], [out], options("Reducer", keepDims=random.flag()), tolerance)


@cases_of("ARG_MAX", "ARG_MIN")
def arg_extreme(name, random):
    for type, index_type in [("float32", "int32"), ("int32", "int64"), ("int8", "int32")]:
        x = random.tensor(type, random.shape())
        chosen = options(name.title().replace("_", ""), outputType=type_code(index_type))
        yield Op(name, [x, integers([random.axis(x.value.ndim)])], [Tensor(index_type)], chosen)


@cases_of("CUMSUM")
def cumsum(name, random):
    for type in ["float32", "int32", "int64"]:
        x = random.tensor(type, random.shape())
        chosen = options("Cumsum", exclusive=random.flag(), reverse=random.flag())
        yield Op(name, [x, integers(random.axis(x.value.ndim))], [like(x)], chosen)


@cases_of("SOFTMAX", "LOG_SOFTMAX", "L2_NORMALIZATION")
def normalization(name, random):
    for type in ["float32", "int8", "uint8"] + (["int16"] if name == "SOFTMAX" else []):
        x = random.tensor(type, [*random.shape(0, 3), random.below(2, 70)])
        out = unit_result(type, signed=name == "L2_NORMALIZATION")
        if name == "LOG_SOFTMAX" and type != "float32":
            out = Tensor(type, scale=1 / 16, zero_point=np.iinfo(type).max)
        chosen = options("Softmax", beta=[1, 0.7][random.flag()]) if name == "SOFTMAX" else None
        yield Op(name, [x], [out], chosen, table_tolerance(type))


@cases_of("CAST")
def cast(name, random):
    for source, target in itertools.product([*MOVED, "uint8", "bool"], repeat=2):
        value = random.numbers.uniform(0 if "uint8" in [source, target] else -100, 100, 7)
        value[0] = 0
        yield Op(name, [fed(value.astype(source))], [Tensor(target)])
    half = Tensor("float16")
    yield Op(name, [random.tensor("float32", [9])], [half])
    yield Op(name, [half], [Tensor("float32")])


@cases_of("QUANTIZE")
def quantize(name, random):
    pairs = [("int8", "uint8"), ("uint8", "int8"), ("int8", "int8"), ("int16", "int8"), ("int16", "int16")]
    for source, target in [*(("float32", type) for type in QUANTIZED), *pairs, ("int8", "int16")]:
        yield Op(name, [random.tensor(source, [3, 401])], [random.result(target, 3)], None, ONE_STEP)


@cases_of("DEQUANTIZE")
def dequantize(name, random):
    stored = [random.tensor(type, [3, 401]) for type in QUANTIZED]
    stored += [constant(random.tensor("float16", [50]).value), weights(random, "int4", [3, 5])]
    stored += [weights(random, type, [3, 4, 6], axis) for type in ["int8", "int4"] for axis in range(3)]
    for x in stored:
        yield Op(name, [x], [Tensor("float32")])


def window_options(random):
    strides = {"strideH": random.below(1, 3), "strideW": random.below(1, 4)}
    return {"padding": random.below(2), "fusedActivationFunction": random.below(4), **strides}


@cases_of("AVERAGE_POOL_2D", "MAX_POOL_2D")
def pool(name, random):
    for type in ["float32", *QUANTIZED]:
        x = random.tensor(type, [2, 7, 8, random.below(1, 20)])
        size = {"filterHeight": random.below(1, 5), "filterWidth": random.below(1, 5)}
        yield Op(name, [x], [like(x)], options("Pool2D", **size, **window_options(random)))


@cases_of("DEPTHWISE_CONV_2D")
def depthwise(name, random):
    for type, is_dynamic in [("float32", False), ("float32", True), *((type, False) for type in QUANTIZED)]:
        x, multiplier = random.tensor(type, [2, 7, 8, random.below(1, 12)]), random.below(1, 3)
        shape = [1, random.below(1, 4), random.below(1, 4), x.value.shape[3] * multiplier]
        kernel = weights(random, "int8", shape, axis=3)
        if type == "uint8" or (type == "float32" and not is_dynamic):
            kernel = random.tensor(type, shape, -1, 1)
            kernel.is_constant = True
        bias = constant(random.tensor("float32", shape[3:]).value)
        if type in QUANTIZED:
            scale = x.scale * kernel.scale
            bias = constant((bias.value / scale).astype("int64" if type == "int16" else "int32"), scale=scale)
        dilation = {"dilationHFactor": random.below(1, 3), "dilationWFactor": random.below(1, 3)}
        chosen = options("DepthwiseConv2D", depthMultiplier=multiplier, **dilation, **window_options(random))
        yield Op(name, [x, kernel, bias], [random.result(type, 8)], chosen, ONE_STEP)
