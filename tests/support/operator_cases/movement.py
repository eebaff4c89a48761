"""Look-ups, and operators that move or make data."""

import itertools

import numpy as np

from support.operator_cases.operands import MOVED, ONE_STEP, cases_of, weights
from support.small_graphs import Op, Tensor, constant, fed, integers, like, options, type_code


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


@cases_of("SCATTER_ND")
def scatter_nd(name, random):
    for type in ["float32", "int32"] * 3:
        shape = list(random.shape())
        limits = shape[: random.below(len(shape)) + 1]
        ids = random.numbers.integers(0, limits, [*random.shape(1, 2), len(limits)]).astype("int32")
        updates = random.tensor(type, [*ids.shape[:-1], *shape[len(limits) :]])
        yield Op(name, [fed(ids), updates, constant(np.int32(shape))], [like(updates)])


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
