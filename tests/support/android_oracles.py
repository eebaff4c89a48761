"""Reads the numbers in Android's models, and computes with them, in NumPy."""

import re

import numpy as np

from support import android

BYTES = np.uint8([])
MATRIX = {0: 0, 1: 0, 2: np.int8(0), 3: np.float32([]), 4: BYTES, 5: np.uint16([])}
NETWORK = {0: [{0: MATRIX, 1: 0}], 1: [{0: MATRIX, 1: MATRIX}]}
LANGUAGE = {0: [{0: "", 1: ""}], 1: [{0: "", 3: BYTES}], 2: np.uint32(0)}
MASK = {0: True, 1: np.uint64([]), 2: 0, 3: 0}
TFLITE = {2: [{0: [{0: np.int32([]), 2: 0}]}], 4: [{0: BYTES}]}


def widen(halves):
    return (halves.astype(np.uint32) << 16).view(np.float32)


def values_of(matrix):
    kind = matrix.get(2, android.FLOAT32)
    if kind == android.FLOAT32:
        return matrix[3].reshape(matrix[0], matrix[1])
    if kind == android.BFLOAT16:
        return widen(matrix[4].view(np.uint16)).reshape(matrix[0], matrix[1])
    codes = matrix[4].astype(int)
    integers = codes - 128 if kind == android.UINT8 else np.stack([codes >> 4, codes & 15], 1) * 16 - 120
    return integers.reshape(matrix[0], matrix[1]) * widen(matrix[5])[:, None].astype(float)


def network_of(path):
    return android.unpack(android.unpack(path.read_bytes(), LANGUAGE)[1][-1][3], NETWORK)


def buckets_of(path):
    """The embedding of each of an annotator's buckets, and its table's number of rows."""
    root = android.unpack(path.read_bytes(), {4: {1: 0, 2: 0}, 7: BYTES, 23: MASK})
    table = android.unpack(root[7], TFLITE)
    codes, scales = (table[4][tensor[2]][0] for tensor in table[2][0][0])
    rows, width, bits = len(scales) // 4, root[4][1], int(root[4].get(2, 8))
    assert len(codes) == rows * -(-width * bits // 8)
    fields = np.unpackbits(codes.reshape(rows, -1), 1, width * bits, "little").reshape(rows, width, bits)
    values = (fields @ 2 ** np.arange(bits) - 2 ** (bits - 1)) * scales.view(np.float32)[:, None].astype(
        float
    )
    if 23 not in root:
        return values, rows
    kept = np.unpackbits(root[23][1].view(np.uint8), count=root[23][2], bitorder="little")
    return values[np.where(kept, np.cumsum(kept, dtype=int) - 1, root[23][3])], rows


def murmur2(data):
    def times(value):
        return value * 0x5BD1E995 % 2**32

    state = 0xBEEF ^ len(data)
    whole = len(data) // 4 * 4
    for start in range(0, whole, 4):
        word = times(int.from_bytes(data[start : start + 4], "little"))
        state = times(state) ^ times(word ^ word >> 24)
    if data[whole:]:
        state = times(state ^ int.from_bytes(data[whole:], "little"))
    state = times(state ^ state >> 13)
    return state ^ state >> 15


def reference_probabilities(network, text):
    words = [f"^{word}$" for word in re.findall("[a-zA-Z\x80-\U0010ffff]+", text)]
    values = []
    for size, table in enumerate(network[0], 1):
        ngrams = [word[i : i + size] for word in words for i in range(len(word) - size + 1)]
        values.extend(
            values_of(table[0])[[murmur2(ngram.encode()) % int(table[0][0]) for ngram in ngrams]].mean(0)
        )
    for index, layer in enumerate(network[1]):
        values = (np.maximum(values, 0) if index else values) @ values_of(layer[0]) + values_of(layer[1])[
            :, 0
        ]
    exponentials = np.exp(values - values.max())
    return dict(zip(["aa", "bb", "cc"], exponentials / exponentials.sum(), strict=True))
