"""MediaPipe's text operators, against stock MediaPipe."""

import random

import numpy as np
import pytest
from flatbuffers import flexbuffers
from support import android, mediapipe_tasks
from support.cli import json_lines
from support.data import shared
from support.litert import read_model
from support.small_graphs import Op, SmallGraph, Tensor, constant, fed, integers, tensor_line

WIDTH = 80
FRAGMENTS = [
    "the",
    "Quick",
    " ",
    " ",
    "  ",
    "\t",
    "\r\n",
    "é",
    "e\u0301",
    "ﬁ",
    "１２",
    "分久",
    "😀",
    "\u00a0",
    "?!",
    "ing",
]


def odd_texts(count):
    chooser = random.Random(0)
    return ["a" + "".join(chooser.choices(FRAGMENTS, k=chooser.randrange(12))) for _ in range(count)] + [
        "",
        " x ",
    ]


def as_embedding(*tensors):
    """The tensors' values in a row of a fixed length, which MediaPipe's embedder needs."""
    flat = [Op("RESHAPE", [tensor, integers([-1])], [Tensor("int32")]) for tensor in tensors]
    joined, cut, row = Tensor("int32"), Tensor("int32"), Tensor("int32")
    return [
        *flat,
        Op("CONCATENATION", [*(op.outputs[0] for op in flat), integers([-1] * WIDTH)], [joined]),
        Op("SLICE", [joined, integers([0]), integers([WIDTH])], [cut]),
        Op("RESHAPE", [cut, integers([1, WIDTH])], [row]),
        Op("CAST", [row], [Tensor("float32", declared_shape=(1, WIDTH))]),
    ]


def assert_matches_mediapipe(operators, texts, tmp_path):
    graph = SmallGraph(operators, tmp_path / "model.tflite")
    lines = "".join(tensor_line({"in0": [text]}) for text in texts)
    ours = [
        line["outputs"]["out0"][0] for line in json_lines("run", graph.path, "--tensors", "-", stdin=lines)
    ]
    assert ours == mediapipe_tasks.embed(graph.path, texts)


def ragged(shape, values, partitions, kinds):
    builder = flexbuffers.Builder()
    with builder.Map(), builder.TypedVector("row_partition_types"):
        for kind in kinds:
            builder.Key(kind)
    inputs = [integers(shape), values, integers(-7), *partitions]
    return Op("RaggedTensorToTensor", inputs, [Tensor("int32")], builder.Finish())


def double_array(values):
    """A trie in Darts' layout, from text to value. Each node's children get a block of their own."""
    units = [0] * 256

    def place(position, rests):
        base = len(units)
        units.extend([0] * 256)
        units[position] |= (position ^ base) << 10
        if b"" in rests:
            units[position] |= 1 << 8
            units[base] = 1 << 31 | rests[b""]
        for byte in sorted({rest[0] for rest in rests if rest}):
            units[base + byte] = byte
            place(
                base + byte, {rest[1:]: value for rest, value in rests.items() if rest[:1] == bytes([byte])}
            )

    place(0, {text.encode(): value for text, value in values.items()})
    return {0: np.uint32(units)}


def generated_pieces():
    pieces = [
        "▁",
        "▁a",
        "▁the",
        "t",
        "h",
        "e",
        "he",
        "the",
        "é",
        "f",
        "i",
        "in",
        "ing",
        "g",
        "1",
        "2",
        "分久",
    ]
    replacements = {"ﬁ": "fi", "e\u0301": "é", "１": "1", "２": "2", "\u00a0": " "}
    joined = "".join(f"{text}\0" for text in replacements.values()).encode()
    starts = {old: joined.index(f"{new}\0".encode()) for old, new in replacements.items()}
    scores = np.random.default_rng(0).uniform(-8, -1, len(pieces)).astype("float32")
    trie = double_array({piece: index for index, piece in enumerate(pieces)})
    ids = {1: 101, 2: 102, 3: 100, 4: -20.0, 5: 3}
    spaces = {8: True, 9: True, 10: True}
    rules = {11: double_array(starts), 12: np.frombuffer(joined, np.uint8)}
    return android.pack(ids | {6: trie, 7: scores} | spaces | rules, None)


def published_pieces():
    model = read_model(shared("models/tflite/text/sentencepiece_ragged_embedder.tflite"))
    graph = model.subgraphs[0]
    return model.buffers[graph.tensors[graph.operators[0].inputs[0]].buffer].data


def sentencepiece(flags, pieces=generated_pieces):
    settings = [integers(0), constant(np.float32(0)), *(constant(flag) for flag in flags)]
    inputs = [constant(pieces()), fed([""]), *settings]
    return Op("TFSentencepieceTokenizeOp", inputs, [Tensor("int32"), Tensor("int32")])


@pytest.mark.parametrize(
    "pieces", [generated_pieces, pytest.param(published_pieces, marks=pytest.mark.models)]
)
@pytest.mark.parametrize("flags", [(False, False, False), (True, False, False), (True, True, True)])
def test_sentencepiece(flags, pieces, tmp_path):
    tokenize = sentencepiece(flags, pieces)
    pad = ragged([1, 20], tokenize.outputs[0], tokenize.outputs[1:], ["ROW_SPLITS"])
    assert_matches_mediapipe([tokenize, pad, *as_embedding(pad.outputs[0])], odd_texts(200), tmp_path)


def test_ngram_hash(tmp_path):
    builder = flexbuffers.Builder()
    with builder.Map():
        builder.UInt("seed", 2**63 + 5)
        builder.TypedVectorFromElements("ngram_lengths", [1, 3])
        builder.TypedVectorFromElements("vocab_sizes", [1000, 70001])
        builder.Int("max_splits", 9)
        builder.Bool("lowercase_input", False)
    hash = Op("NGramHash", [fed([""])], [Tensor("int32")], builder.Finish())
    assert_matches_mediapipe([hash, *as_embedding(hash.outputs[0])], odd_texts(50), tmp_path)


@pytest.mark.parametrize("shape", [-1, [-1, -1, -1], [2, 1, 2], [4, 3, 5]])
@pytest.mark.parametrize(
    "partitions",
    [
        {"ROW_SPLITS": [0, 2, 2, 3], "VALUE_ROWIDS": [0, 0, 0, 1, 2, 2]},
        {"FIRST_DIM_SIZE": 3, "VALUE_ROWIDS": [0, 2, 2], "ROW_SPLITS": [0, 1, 1, 6]},
    ],
)
def test_nested_ragged_lists(shape, partitions, tmp_path):
    pad = ragged(shape, integers(range(1, 7)), map(integers, partitions.values()), list(partitions))
    text = sentencepiece([False] * 3)  # the embedder needs a text input
    assert_matches_mediapipe([text, pad, *as_embedding(*pad.outputs, *text.outputs)], ["a"], tmp_path)
