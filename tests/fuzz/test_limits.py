"""What is past a limit in docs/reference/limits.md is refused by name, in little memory and time."""

import io
import json
import os
import resource
import struct
import zipfile

import flatbuffers
import numpy as np
import pytest
from support import android
from support.checkpoints import write_checkpoint
from support.cli import textlite
from support.exports import export
from support.small_graphs import Op, SmallGraph, Tensor, constant, fed, integers, options, tensor_line
from support.small_tokenizers import write_files

pytestmark = pytest.mark.unsanitized  # ASan reserves terabytes of addresses

MIB = 1 << 20


def capped(*arguments, status=1, mapped=0, **options):
    """Standard error, from a run with 10 processor seconds, and 700 MiB of addresses beside `mapped`."""

    def set_caps():
        resource.setrlimit(resource.RLIMIT_AS, (700 * MIB + mapped,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    return textlite(*arguments, status=status, preexec_fn=set_caps, **options).stderr


def run_capped(model, *arguments, **options):
    return capped("run", model, *arguments, "--threads", 1, **options)


def refusal_of_graph(operators, folder):
    graph = SmallGraph(operators, folder / "model.tflite")
    return run_capped(graph.path, "--tensors", "-", stdin=tensor_line(graph.feeds))


def spread(source, *shape):
    return Op("BROADCAST_TO", [source, integers(shape)], [Tensor("float32")])


def one():
    return fed(np.float32([1]))


def test_file_sizes(tmp_path):
    model = SmallGraph([spread(one(), 2)], tmp_path / "model.tflite").path
    annotator = android.save_annotator(tmp_path / "annotator.model", {})
    folder = write_files(tmp_path / "tokenizer", {"tokenizer.json": "{}"})
    for path, size, arguments, limit in [
        (model, 17 << 30, ["run", model, "a"], "16 GiB"),
        (annotator, 257 * MIB, ["annotate", annotator, "a"], "256 MiB"),
        (folder / "tokenizer.json", 129 * MIB, ["tokenize", folder, "a"], "128 MiB"),
    ]:
        os.truncate(path, size)  # a hole, which takes no room
        assert f"past the limit of {limit}" in capped(*arguments, mapped=2 * size)


def model_that_repeats(path, field, count, name="", padding=MIB):
    """Its graph's list in `field` holds one table, with this name, so many times over."""
    builder = flatbuffers.Builder()

    def table(**offsets):
        builder.StartObject(5)
        if "graphs" in offsets:
            builder.PrependUint32Slot(0, 3, 0)  # the format's version
        for slot, offset in offsets.values():
            builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
        return builder.EndObject()

    def repeated(item, times):
        builder.StartVector(4, times, 4)
        for _ in range(times):
            builder.PrependUOffsetTRelative(item)
        return builder.EndVector()

    item = table(name=(3, builder.CreateString(name))) if name else table()
    graph = table(items=(field, repeated(item, count)))
    builder.Finish(table(graphs=(2, repeated(graph, 1))), b"TFL3")
    return android.save(path, builder.Output() + bytes(padding))


@pytest.mark.parametrize(
    ("field", "count", "name", "message"),
    [
        (0, 100_001, "", "100001 tensors, past the limit of 100000"),
        (3, 100_001, "", "100001 operators, past the limit of 100000"),
        (0, 5000, "a" * MIB, "far more than a file of its size can hold"),
    ],
    ids=["tensors", "operators", "one long name"],
)
def test_counts_in_a_model(tmp_path, field, count, name, message):
    assert message in run_capped(model_that_repeats(tmp_path / "model.tflite", field, count, name), "a")


def test_outputs(tmp_path):
    x = one()
    assert "1025 outputs" in refusal_of_graph(
        [Op("NEG", [x], [Tensor("float32")]) for _ in range(1025)], tmp_path
    )


def test_one_matrix_in_a_thousand_layers(tmp_path):
    x, matrix = fed(np.uint8([[1]]), scale=1), constant(np.ones((MIB, 1), "uint8"), scale=1)
    layers = [Op("FULLY_CONNECTED", [x, matrix], [Tensor("uint8", scale=1)]) for _ in range(1000)]
    assert "far more than a file of its size can hold" in refusal_of_graph(layers, tmp_path)


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ([1] * 9, "more than 8 dimensions"),
        ([65536, 65536], "past the limit of 2147483647 elements"),
        ([40000, 40000], "limit of 4 GiB"),
    ],
)
@pytest.mark.parametrize("source", [one(), constant(np.float32([1]))], ids=["fed", "constant"])
def test_one_tensor(tmp_path, source, shape, message):
    assert message in refusal_of_graph([spread(source, *shape)], tmp_path)


def test_tensors_that_fit_alone_but_not_together(tmp_path):
    parts = [spread(constant(np.float32([1])), 100 * MIB) for _ in range(11)]
    assert "a run needs 4400 MiB of memory" in refusal_of_graph(parts, tmp_path)


def test_a_size_that_only_the_run_finds(tmp_path):
    filling = Op("FILL", [fed(np.int32([40000, 40000])), constant(np.float32(1))], [Tensor("float32")])
    assert "limit of 4 GiB" in refusal_of_graph([filling], tmp_path)


def pool(image, side):
    window = options("Pool2D", filterHeight=side, filterWidth=side, strideH=1, strideW=1)
    return Op("MAX_POOL_2D", [image], [Tensor("float32")], window)


def test_work_of_one_operator(tmp_path):
    matrix, image = spread(one(), 17000, 17000), spread(one(), 1, 2000, 2000, 1)
    product = Op("BATCH_MATMUL", matrix.outputs * 2, [Tensor("float32")])
    for operators in [[matrix, product], [image, pool(image.outputs[0], 2000)]]:
        assert "multiply-adds, past the limit" in refusal_of_graph(operators, tmp_path)


def test_loading_does_not_compute_what_constants_ask_for(tmp_path):
    """Both are within the limits of a run. The message about a missing input shows that the model loaded."""
    large, image = (
        spread(constant(np.float32([1])), 200 * MIB),
        spread(constant(np.float32([1])), 1, 500, 500, 1),
    )
    for operators in [[large], [image, pool(image.outputs[0], 500)]]:
        graph = SmallGraph([*operators, spread(one(), 1)], tmp_path / "model.tflite")
        assert "holds no tokenizer" in run_capped(graph.path, "a")


def test_options_of_a_custom_operator(tmp_path):
    hashing = Op("NGramHash", [fed([""])], [Tensor("int32")], bytes(4097))
    assert "past the limit of 4096 bytes" in refusal_of_graph([hashing], tmp_path)


def test_length_of_a_text(tmp_path):
    tagger = export(write_checkpoint(tmp_path / "model", task="token-classification"), tmp_path / "m.tflite")
    assert "past the limit of 64 MiB" in run_capped(
        tagger, "--input", "-", stdin=b"a\n" + b"a" * (64 * MIB + 1)
    )
    annotator = android.save_annotator(tmp_path / "annotator.model", {})
    long = b"a " * (8 * MIB + 1)
    assert "limit of 16 MiB" in capped("annotate", annotator, "--input", "-", "--threads", 1, stdin=long)


def tokenizer_with(**parts):
    return {"tokenizer.json": {"model": {"type": "WordLevel", "unk_token": "a", "vocab": {"a": 0}}, **parts}}


def replacing(pattern, content, times):
    step = {"type": "Replace", "pattern": pattern, "content": content}
    return tokenizer_with(normalizer={"type": "Sequence", "normalizers": [step] * times})


def long_template():
    items = [{"SpecialToken": {"id": "a", "type_id": 0}}] * 20_000
    frame = {"single": items, "pair": items, "special_tokens": {"a": {"ids": [0] * 20_000}}}
    return tokenizer_with(post_processor={"type": "TemplateProcessing", **frame})


TOKENIZERS = {
    "more than 64 levels deep": lambda: {"tokenizer.json": "[" * (30 * MIB)},
    "values, past the limit": lambda: {"tokenizer.json": "[" + "[]," * (5 * MIB) + "0]"},
    "limit of 4194304 lines": lambda: {"vocab.txt": "\n" * (30 * MIB) + "a"},
    "grow without bounds": lambda: replacing({"String": "a"}, "aaaa", 60),
    "past the limit of 256 steps": lambda: replacing({"Regex": r"\d+"}, "", 30_000),
    "or template items": long_template,
}


@pytest.mark.parametrize("message", TOKENIZERS)
def test_tokenizers(tmp_path, message):
    assert message in capped("tokenize", write_files(tmp_path, TOKENIZERS[message]()), "a")


def safetensors(header, data=b""):
    text = json.dumps(header).encode()
    return {"model.safetensors": struct.pack("<Q", len(text)) + text + data}


def floats(*shape, size=0):
    return {"dtype": "F32", "shape": shape, "data_offsets": [0, size]}


def torch_zip(entries):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, contents in entries.items():
            archive.writestr(f"archive/{name}", contents)
    return {"pytorch_model.bin": packed.getvalue()}


def one_float_seen_a_billion_times():
    storage = b"(U\x07storagectorch\nFloatStorage\nU\x010U\x03cpuK\x01tQ"
    view = b"K\x00J" + struct.pack("<i", 10**9) + b"\x85K\x00\x85"
    state = b"}U\x01wctorch._utils\n_rebuild_tensor_v2\n(" + storage + view + b"tRs."
    return torch_zip({"data.pkl": state, "data/0": bytes(4)})


def one_list_copied_by_the_memo():
    pairs = b"](" + b"K\x00K\x00\x86" * 20_000 + b"e\x85q\x01"
    return {"pytorch_model.bin": b"ccollections\nOrderedDict\nq\x00" + pairs + b"h\x00h\x01R" * 20_000 + b"."}


WEIGHTS = {
    "declared shape": ("past the limit of 2147483647", lambda: safetensors({"w": floats(65536, 65536)})),
    "long name": ("more than 8 dimensions", lambda: safetensors({"w" * MIB: floats(*[1] * 5000)})),
    "overlap": ("overlap", lambda: safetensors({f"w{i}": floats(1, size=4) for i in range(9)}, bytes(4))),
    "shards": (
        "past the limit of 1024",
        lambda: {
            "model.safetensors.index.json": {"weight_map": {i: f"{i}.safetensors" for i in range(1025)}}
        },
    ),
    "zip bomb": ("16 times its size", lambda: torch_zip({"data.pkl": bytes(20 * MIB)})),
    "stride of 0": ("16 times its size", one_float_seen_a_billion_times),
    "long pickle": ("2000000 steps", lambda: {"pytorch_model.bin": b"]" * (20 * MIB)}),
    "memo": ("2000000 steps", one_list_copied_by_the_memo),
}


@pytest.mark.parametrize("name", WEIGHTS)
def test_weights(tmp_path, name):
    message, files = WEIGHTS[name]
    folder = write_checkpoint(tmp_path / "model")
    (folder / "model.safetensors").unlink()
    write_files(folder, files())
    assert message in capped("export", "-m", folder, tmp_path / "out.tflite", "--threads", 1)
