"""Graphs of one operator, in each type that it takes."""

import numpy as np
from flatbuffers import flexbuffers
from fuzz.seeds.tokenizers import character_map
from support import android
from support.operator_cases import CASES, Random, weights
from support.small_graphs import Op, SmallGraph, Tensor, constant, fed, integers, options

LARGEST_TENSOR = 600


def bytes_of(operators, scratch):
    return SmallGraph(operators, scratch / "model.tflite").path.read_bytes()


def products(random):
    window = options("Conv2D", strideH=1, strideW=2, dilationHFactor=1, dilationWFactor=1)
    for type, stored in [("float32", "float32"), ("float32", "int8"), ("float32", "int4"), ("int8", "int8")]:

        def matrix(*shape, stored=stored):
            return random.tensor(stored, shape) if stored == "float32" else weights(random, stored, shape)

        bias = constant(np.ones(3, "float32")) if type == "float32" else None
        for name, shape, rest, chosen in [
            ("FULLY_CONNECTED", [2, 4], [matrix(3, 4), bias], options("FullyConnected")),
            ("CONV_2D", [1, 4, 4, 2], [matrix(3, 2, 2, 2), bias], window),
            ("BATCH_MATMUL", [2, 3, 4], [matrix(1, 3, 4)], options("BatchMatMul", adjY=True)),
        ]:
            yield Op(name, [random.tensor(type, shape), *rest], [random.result(type)], chosen)


def builtin(scratch):
    cases = [op for name in sorted(CASES) for op in CASES[name](name, Random(list(name.encode())))]
    kinds, random = set(), Random(0)
    for op in [*cases, *products(random)]:
        given = [tensor for tensor in op.inputs if tensor is not None]
        kind = "-".join([op.name, *(tensor.type for tensor in given[:2])])
        if kind in kinds or any(each.value is None or each.value.size > LARGEST_TENSOR for each in given):
            continue
        kinds.add(kind)
        # The fuzzer can change a constant's values, but not an input's.
        for tensor in given[random.below(2) :]:
            tensor.is_constant = True
        yield kind, bytes_of([op], scratch)
    # Large enough for Winograd's transform.
    operands = [random.tensor("float32", [1, 11, 10, 32]), constant(np.ones([32, 3, 3, 32], "float32"))]
    window = options("Conv2D", strideH=1, strideW=1, dilationHFactor=1, dilationWFactor=1)
    yield "winograd", bytes_of([Op("CONV_2D", operands, [Tensor("float32")], window)], scratch)


def custom(scratch):
    trie_size = int.from_bytes(character_map()[:4], "little")
    trie = {0: np.frombuffer(character_map(), np.uint32, trie_size // 4, 4)}
    replacements = np.frombuffer(character_map()[4 + trie_size :], np.uint8)
    scores = -np.arange(len(replacements), dtype="float32")
    pieces = {1: 1, 2: 2, 3: 0, 4: -9.0, 6: trie, 7: scores, 8: True, 9: True, 11: trie, 12: replacements}
    settings = [integers(0), constant(np.float32(0)), *(constant(True) for _ in range(3))]
    ids, splits = Tensor("int32"), Tensor("int32")
    inputs = [constant(android.pack(pieces, None)), fed([""]), *settings]
    tokenize = Op("TFSentencepieceTokenizeOp", inputs, [ids, splits])
    yield "sentencepiece", bytes_of([tokenize, ragged([1, 6], ids, {"ROW_SPLITS": splits})], scratch)

    nested = {"FIRST_DIM_SIZE": 3, "VALUE_ROWIDS": [0, 2, 2], "ROW_SPLITS": [0, 1, 1, 6]}
    partitions = {kind: integers(values) for kind, values in nested.items()}
    yield "ragged", bytes_of([ragged([-1, 2, -1], integers(range(6)), partitions)], scratch)

    builder = flexbuffers.Builder()
    with builder.Map():
        builder.UInt("seed", 5)
        builder.TypedVectorFromElements("ngram_lengths", [1, 3])
        builder.TypedVectorFromElements("vocab_sizes", [4, 4])
        builder.Int("max_splits", 9)
    yield "ngrams", bytes_of([Op("NGramHash", [fed([""])], [Tensor("int32")], builder.Finish())], scratch)

    codes, book = constant(np.uint8([[0, 1], [1, 1], [2, 0]])), constant(np.ones((3, 2), "float32"))
    lookup = Op("KmeansEmbeddingLookup", [integers([[1, 2, 0]]), codes, book], [Tensor("float32")])
    yield "kmeans", bytes_of([lookup], scratch)


def ragged(shape, values, partitions):
    builder = flexbuffers.Builder()
    with builder.Map(), builder.TypedVector("row_partition_types"):
        for kind in partitions:
            builder.Key(kind)
    inputs = [integers(shape), values, integers(-7), *partitions.values()]
    return Op("RaggedTensorToTensor", inputs, [Tensor("int32")], builder.Finish())
