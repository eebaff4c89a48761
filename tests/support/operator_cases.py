"""Seeded uses of every builtin operator but the matrix products: `CASES[name](name, random)` yields some."""

import itertools

import numpy as np

from support.small_graphs import Op, Tensor, constant, fed, integers, like, options, type_code

CASES = {}
QUANTIZED = ["int8", "uint8", "int16"]
MOVED = ["float32", "int32", "int64", "int8", "int16"]
ONE_STEP = {"steps": 1}


def cases_of(*names):
    return lambda function: CASES.update(dict.fromkeys(names, function)) or function


class Random:
    def __init__(self, seed):
        self.numbers = np.random.default_rng(seed)

    def below(self, low, high=None):
        return int(self.numbers.integers(low, high))

    def flag(self):
        return self.below(2) == 1

    def shape(self, least_rank=1, most_rank=4):
        return [self.below(1, 6) for _ in range(self.below(least_rank, most_rank + 1))]

    def axis(self, rank):
        return self.below(-rank, rank)

    def broadcast_from(self, shape):
        return [size if self.below(3) else 1 for size in shape[self.below(len(shape) + 1) :]]

    def result(self, type, reach=4.0):
        """A computed tensor. If it is quantized, it holds about -reach to reach."""
        if type not in QUANTIZED:
            return Tensor(type)
        scale = float(np.float32(reach * self.numbers.uniform(1, 1.3) / (32767 if type == "int16" else 127)))
        zero_point = 0 if type == "int16" else self.below(-9, 9) + (128 if type == "uint8" else 0)
        return Tensor(type, scale=scale, zero_point=zero_point)

    def tensor(self, type, shape, low=-4.0, high=4.0):
        tensor, real = self.result(type, max(-low, high)), self.numbers.uniform(low, high, shape)
        if type in QUANTIZED:
            limits = np.iinfo(type)
            real = np.clip(np.rint(real / tensor.scale) + tensor.zero_point, limits.min, limits.max)
        tensor.value = np.asarray(real > 0 if type == "bool" else real).astype(type)
        return tensor

    def sibling(self, tensor, shape):
        return fed(self.tensor(tensor.type, shape).value, scale=tensor.scale, zero_point=tensor.zero_point)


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
        value = random.numbers.uniform(0 if "uint8" in [source, target] else -100, 100, 7) * [
            0,
            1,
            1,
            1,
            1,
            1,
            1,
        ]
        yield Op(name, [fed(value.astype(source))], [Tensor(target)])
    half = Tensor("float16")
    yield Op(name, [random.tensor("float32", [9])], [half])
    yield Op(name, [half], [Tensor("float32")])


@cases_of("QUANTIZE")
def quantize(name, random):
    pairs = [("int8", "uint8"), ("uint8", "int8"), ("int8", "int8"), ("int16", "int8"), ("int16", "int16")]
    for source, target in [*(("float32", type) for type in QUANTIZED), *pairs, ("int8", "int16")]:
        yield Op(name, [random.tensor(source, [3, 401])], [random.result(target, 3)], None, ONE_STEP)


def weights(random, type, shape, axis=None, block=0):
    limit = 7 if type == "int4" else 127
    groups = [shape[0], shape[1] // block] if block else 1 if axis is None else shape[axis]
    scale = random.numbers.uniform(0.5, 1, groups) / limit
    value = random.numbers.integers(-limit, limit + 1, shape).astype("int8")
    return constant(value, type, scale=scale, axis=axis or 0, block=block)


@cases_of("DEQUANTIZE")
def dequantize(name, random):
    stored = [random.tensor(type, [3, 401]) for type in QUANTIZED]
    stored += [constant(random.tensor("float16", [50]).value), weights(random, "int4", [3, 5])]
    stored += [weights(random, type, [3, 4, 6], axis) for type in ["int8", "int4"] for axis in range(3)]
    for x in stored:
        yield Op(name, [x], [Tensor("float32")])


@cases_of("EMBEDDING_LOOKUP")
def embedding_lookup(name, random):
    tables = [constant(random.tensor("float32", [9, 2, 5]).value), weights(random, "int4", [9, 64], block=32)]
    tables += [weights(random, type, [9, 38], axis) for type in ["int8", "int4"] for axis in [None, 0]]
    for table in tables:
        yield Op(name, [random.tensor("int32", [6], 0, 9), table], [Tensor("float32")])


@cases_of("GATHER")
def gather(name, random):
    for type, id_type in zip([*MOVED, "bool"], itertools.cycle(["int32", "int64"])):
        shape = random.shape()
        axis = random.below(len(shape))
        batch_dims = random.below(axis + 1)
        table = random.tensor(type, shape)
        ids = random.tensor(id_type, shape[:batch_dims] + random.shape(0, 2), 0, shape[axis])
        chosen = options("Gather", axis=axis - len(shape) * random.flag(), batchDims=batch_dims)
        yield Op(name, [table, ids], [like(table)], chosen)
    for table in [constant(random.tensor("float16", [5, 6]).value), weights(random, "int4", [5, 6])]:
        rows = like(table)
        yield Op(name, [table, random.tensor("int32", [4], 0, 5)], [rows], options("Gather"))
        yield Op("DEQUANTIZE", [rows], [Tensor("float32")])


@cases_of("GATHER_ND")
def gather_nd(name, random):
    for type, id_type in zip(MOVED, itertools.cycle(["int32", "int64"])):
        table = random.tensor(type, random.shape())
        limits = table.value.shape[: random.below(table.value.ndim) + 1]
        ids = random.numbers.integers(0, limits, [*random.shape(0, 2), len(limits)]).astype(id_type)
        yield Op(name, [table, fed(ids)], [like(table)])


def rearranges(*names, types=MOVED, most_rank=4):
    """For `function(random, shape)`, which gives the other inputs and the options."""

    def register(function):
        @cases_of(*names)
        def cases(name, random):
            for type in types:
                x = random.tensor(type, random.shape(1, most_rank) if random.below(5) else [2, 70, 19])
                others, chosen = function(random, list(x.value.shape))
                yield Op(name, [x, *others], [like(x)], chosen)

    return register


@rearranges("RESHAPE")
def reshape(random, shape):
    target = [shape[-1], -1, 1]
    return ([integers(target)], None) if random.flag() else ([], options("Reshape", newShape=target))


@rearranges("SQUEEZE")
def squeeze(random, shape):
    ones = [axis - len(shape) * random.flag() for axis, size in enumerate(shape) if size == 1]
    return [], options("Squeeze", squeezeDims=ones[: random.below(3)])


@rearranges("EXPAND_DIMS")
def expand_dims(random, shape):
    return [integers(random.axis(len(shape) + 1))], None


@rearranges("TRANSPOSE", most_rank=5)
def transpose(random, shape):
    return [integers(random.numbers.permutation(len(shape)))], None


@rearranges("SLICE")
def slice_(random, shape):
    begin = [random.below(size) for size in shape]
    sizes = [random.below(size - first + 1) or -1 for size, first in zip(shape, begin, strict=True)]
    type = ["int32", "int64"][random.flag()]
    return [integers(begin, type), integers(sizes, type)], None


@rearranges("STRIDED_SLICE", types=MOVED * 3)
def strided_slice(random, shape):
    entries = random.below(len(shape)) + 1
    masks = {"beginMask": random.below(1 << entries), "endMask": random.below(1 << entries)}
    begin = [random.below(-size, size) for size in shape[:entries]]
    end = [random.below(-size - 2, size + 3) for size in shape[:entries]]
    strides = [[1, 1, 2, -1, -3][random.below(5)] for _ in range(entries)]
    special = [None, "shrinkAxisMask", "newAxisMask", "ellipsisMask"][random.below(4)]
    if special:
        entry = random.below(entries)
        masks[special], strides[entry] = 1 << entry, 1
    return [integers(begin), integers(end), integers(strides)], options("StridedSlice", **masks)


@rearranges("REVERSE_V2", types=["float32", "int32", "int16"])
def reverse(random, shape):
    return [integers([random.axis(len(shape))])], None


@rearranges("TILE", types=["float32", "int32", "int64", "int8", "bool"], most_rank=3)
def tile(random, shape):
    return [integers([random.below(1, 3) for _ in shape])], None


@cases_of("BROADCAST_TO")
def broadcast_to(name, random):
    for type in MOVED:
        shape = random.shape()
        x = random.tensor(type, random.broadcast_from(shape))
        yield Op(name, [x, integers(shape)], [like(x)])


@cases_of("PAD", "PADV2")
def pad(name, random):
    for type in MOVED:
        x = random.tensor(type, random.shape())
        filler = [random.sibling(x, [1])] if name == "PADV2" else []
        yield Op(name, [x, integers(random.numbers.integers(0, 3, [x.value.ndim, 2])), *filler], [like(x)])


@cases_of("DYNAMIC_UPDATE_SLICE")
def update_slice(name, random):
    for type in ["float32", "int32", "int8"]:
        x = random.tensor(type, random.shape())
        update = random.sibling(x, [random.below(size) + 1 for size in x.value.shape])
        yield Op(name, [x, update, random.tensor("int32", [x.value.ndim], -2, 5)], [like(x)])


@cases_of("CONCATENATION", "PACK")
def join(name, random):
    for type in [*MOVED, "uint8"]:
        parts = [random.tensor(type, random.shape())]
        shape = list(parts[0].value.shape)
        axis = random.axis(len(shape) + (name == "PACK"))
        for _ in range(random.below(1, 4)):
            if name == "CONCATENATION":
                shape[axis] = random.below(1, 4)
            rescaled = name == "CONCATENATION" and type == "uint8"
            parts.append(random.tensor(type, shape) if rescaled else random.sibling(parts[0], shape))
        count = {"valuesCount": len(parts)} if name == "PACK" else {}
        chosen = options(name.title(), axis=axis, **count)
        yield Op(name, parts, [like(parts[0])], chosen, ONE_STEP if type == "uint8" else {})


@cases_of("SPLIT", "SPLIT_V", "UNPACK")
def split(name, random):
    for type in ["float32", "int32", "int8", "int16"]:
        shape = random.shape()
        axis = random.axis(len(shape))
        shape[axis] = 6
        x = random.tensor(type, shape)
        inputs, parts, chosen = {
            "SPLIT": ([integers(axis), x], 3, options("Split", numSplits=3)),
            "SPLIT_V": ([x, integers([1, -1, 2]), integers(axis)], 3, options("SplitV", numSplits=3)),
            "UNPACK": ([x], 6, options("Unpack", num=6, axis=axis)),
        }[name]
        yield Op(name, inputs, [like(x) for _ in range(parts)], chosen)


@cases_of("SHAPE", "RANK", "ZEROS_LIKE", "WHERE")
def describing(name, random):
    for type in ["int32", "int64"]:
        x = random.tensor("bool" if name == "WHERE" and type == "int32" else type, random.shape())
        out = Tensor({"RANK": "int32", "WHERE": "int64"}.get(name, type))
        yield Op(name, [x], [out], options("Shape", outType=type_code(type)) if name == "SHAPE" else None)


@cases_of("BROADCAST_ARGS")
def broadcast_args(name, random):
    shape = random.shape()
    yield Op(
        name, [fed(np.int32([*random.broadcast_from(shape), 1])), integers([*shape, 3])], [Tensor("int32")]
    )


@cases_of("FILL")
def fill(name, random):
    for type in ["float32", "int32", "int64", "bool"]:
        yield Op(name, [fed(np.int32(random.shape())), random.tensor(type, [])], [Tensor(type)])


@cases_of("RANGE")
def range_(name, random):
    for type, sign in itertools.product(["float32", "int32", "int64"], [1, -1]):
        bounds = sign * random.numbers.uniform([-9, 1, 1], [0, 30, 4])
        yield Op(name, [fed(bound.astype(type)) for bound in bounds], [Tensor(type)])


@cases_of("ONE_HOT")
def one_hot(name, random):
    for type, id_type in [("float32", "int32"), ("int32", "int64")]:
        ids = random.tensor(id_type, random.shape(1, 3), -2, 6)
        inputs = [ids, integers(4), random.tensor(type, []), random.tensor(type, [])]
        yield Op(name, inputs, [Tensor(type)], options("OneHot", axis=random.below(-1, ids.value.ndim + 1)))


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
