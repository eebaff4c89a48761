"""Makes and reads small models in Android's formats.

A FlatBuffers table is a dict from field number to a bool, an int32, a float, a NumPy number or array, a
string, another dict, or a list of strings or dicts.
"""

import struct
import zlib

import flatbuffers
import numpy as np

FLOAT32, UINT8, UINT4, BFLOAT16 = range(4)
NGRAMS = "continuous-bag-of-ngrams(include_terminators=true,id_dim={rows},size={size})"


def _number(value):
    return {bool: np.uint8, int: np.int32, float: np.float32}.get(type(value), lambda same: same)(value)


def _write(builder, value):
    if isinstance(value, str):
        return builder.CreateString(value)
    if isinstance(value, np.ndarray):
        builder.Prep(16, value.nbytes)
        return builder.CreateNumpyVector(value.ravel())
    if isinstance(value, list):
        offsets = [_write(builder, element) for element in value]
        builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()
    inner = (str, np.ndarray, list, dict)
    offsets = {field: _write(builder, item) for field, item in value.items() if isinstance(item, inner)}
    builder.StartObject(max(value, default=-1) + 1)
    for field, item in value.items():
        if field in offsets:
            builder.PrependUOffsetTRelative(offsets[field])
        else:
            number = _number(item)
            getattr(builder, "Prepend" + number.dtype.name.capitalize())(number.item())
        builder.Slot(field)
    return builder.EndObject()


def pack(table, identifier):
    builder = flatbuffers.Builder()
    builder.Finish(_write(builder, table), identifier)
    return np.frombuffer(bytes(builder.Output()), np.uint8)


def unpack(data, like, position=0):
    """Reads the fields that `like` has, by its types. Any other field is present as None."""
    data = bytes(data)
    if not isinstance(like, (str, np.ndarray, list, dict)):
        return np.frombuffer(data, _number(like).dtype, 1, position)[0]
    start = position + struct.unpack_from("<I", data, position)[0]
    (head,) = struct.unpack_from("<i", data, start)
    if isinstance(like, str):
        return data[start + 4 : start + 4 + head].decode()
    if isinstance(like, np.ndarray):
        return np.frombuffer(data, like.dtype, head, start + 4)
    if isinstance(like, list):
        return [unpack(data, like[min(i, len(like) - 1)], start + 4 + 4 * i) for i in range(head)]
    (size,) = struct.unpack_from("<H", data, start - head)
    offsets = struct.unpack_from(f"<{size // 2 - 2}H", data, start - head + 4)
    return {
        field: unpack(data, like[field], start + offset) if field in like else None
        for field, offset in enumerate(offsets)
        if offset
    }


def save(path, data):
    path.write_bytes(bytes(data))
    return path


def float_matrix(values):
    return {0: values.shape[0], 1: values.shape[1], 3: values.astype(np.float32)}


def language_network(embeddings, widths=(12, 3), seed=0):
    random = np.random.default_rng(seed)
    sizes = [sum(table.shape[1] for table in embeddings), *widths]
    layers = [
        {0: float_matrix(random.normal(size=shape)), 1: float_matrix(random.normal(size=(shape[1], 1)))}
        for shape in zip(sizes, sizes[1:], strict=False)
    ]
    return {0: [{0: float_matrix(table), 1: 1} for table in embeddings], 1: layers}


def language_checksum(root):
    text = "|Parameters:" + "".join(f"|name:{entry[0]}|value:{entry[1]}" for entry in root[0]) + "|Inputs:"
    inputs = [
        f"|name:{entry[0]}|type:empty|sub-type:empty|data:".encode() + bytes(entry[3]) for entry in root[1]
    ]
    return np.uint32(zlib.crc32(text.encode() + b"".join(inputs)))


def language_root(network, **parameters):
    """Table i serves the n-grams of size i + 1."""
    features = [NGRAMS.format(rows=table[0][0], size=i + 1) for i, table in enumerate(network[0])]
    parameters = {
        "supported_languages": "aa,bb,cc",
        "language_identifier_features": ";".join(features),
        **parameters,
    }
    root = {
        0: [{0: name, 1: value} for name, value in parameters.items()],
        1: [
            {0: "notes", 3: np.arange(5, dtype=np.uint8)},
            {0: "language-identifier-network", 3: pack(network, b"NS00")},
        ],
    }
    return {**root, 2: language_checksum(root)}


def tflite(arrays, is_layer=False):
    """A file of constants. As a layer, they are the weights and bias of one FULLY_CONNECTED."""
    types = {"float32": np.int8(0), "uint8": np.int8(3)}
    tensors = [
        {0: np.int32(array.shape), 1: types[array.dtype.name], 2: i + 1} for i, array in enumerate(arrays)
    ]
    graph = {0: tensors}
    if is_layer:
        layer = {1: np.int32([2, 0, 1]), 2: np.int32([3]), 3: np.uint8(8), 4: {}}
        graph = {0: [*tensors, {}, {}], 1: np.int32([2]), 2: np.int32([3]), 3: [layer]}
    buffers = [{}] + [{0: array.ravel().view(np.uint8)} for array in arrays]
    return pack({0: 3, 1: [{0: np.int8(9)}] if is_layer else [], 2: [graph], 4: buffers}, b"TFL3")


def annotator_root(rows=200, width=12, seed=0, embedding_weight=0.0):
    """Its networks label a run of capitalized words `name`, and read the embedding as strongly as asked."""
    random = np.random.default_rng(seed)
    values = np.clip(random.normal(128, 50, (rows, width)), 0, 255).astype(np.uint8)
    scales = (10.0 ** random.uniform(-4, -2, (rows, 1))).astype(np.float32)
    features = {
        0: rows,
        1: width,
        4: 2,
        5: np.int32([1, 2]),
        8: True,
        14: ["other", "name"],
        18: [{0: 32, 1: 33, 2: 7}],
        24: 2,
        27: np.int32([ord(",")]),
        28: {0: True, 2: 1, 3: 1, 6: True, 7: True},
    }
    # The inputs are the first token, the last, and the length. A token ends in 1 or -1 for its case.
    token = np.append(embedding_weight * random.normal(size=width), 4)
    capitals = np.float32([[*token, *token, 0.1]])
    return {
        3: features,
        4: {**features, 17: True},
        5: tflite([capitals, np.float32([-4])], is_layer=True),
        6: tflite([np.vstack([0 * capitals, capitals]), np.float32([0, -4])], is_layer=True),
        7: tflite([values, scales]),
        8: {1: 4},
        9: {},
        12: {},
    }


def with_patterns(root, *rules):
    """Each rule is a label, a pattern, and perhaps a dict of more fields. Patterns share one zlib stream."""
    stream = zlib.compressobj()
    patterns = []
    for label, pattern, *more in rules:
        piece = stream.compress(pattern.encode()) + stream.flush(zlib.Z_SYNC_FLUSH)
        compressed = {0: np.frombuffer(piece, np.uint8), 1: len(pattern.encode())}
        patterns.append({0: label, 6: compressed, **(more[0] if more else {})})
    return {**root, 10: {0: patterns}}


def save_annotator(path, root):
    return save(path, pack(root, b"TC2 "))


def save_language(path, root):
    return save(path, pack(root, b"SM00"))
