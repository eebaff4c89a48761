"""Reading and writing .tflite files. `metadata IN OUT` with no flags reads a model and writes it back."""

import io
import random
import re
import struct
import subprocess
import zipfile

import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as published
from support import mediapipe_tasks
from support.checkpoints import write_checkpoint
from support.cli import BINARY, ROOT, error_of, json_lines, textlite
from support.data import FIXTURES, shared
from support.exports import export
from support.litert import LiteRT, operator_names, read_model, write_model
from support.metadata import metadata_entries, packed_files, plain, read_metadata, shared_models
from support.small_graphs import Op, SmallGraph, Tensor, constant, fed, options

RELEASED = ROOT / "tests" / "compatibility" / "files"
# A classifier with MediaPipe's metadata, and its vocabulary and labels in a zip.
DESCRIBED = RELEASED / "described_regex.tflite"
NEEDS_CUSTOM_OPERATORS = {"language_detector", "sentencepiece_ragged_embedder", "unknown_custom_op"}


def rewrite(path, folder):
    textlite("metadata", path, folder / "rewritten.tflite")
    return folder / "rewritten.tflite"


def constants_of(model, graph):
    datas = [model.buffers[tensor.buffer].data for tensor in graph.tensors]
    return [b"" if data is None else data.tobytes() for data in datas]


def tensor_facts(tensor):
    facts = plain(tensor)
    del facts["buffer"]
    if -1 not in facts.get("shapeSignature", []):
        facts.pop("shapeSignature", None)
    if facts.get("quantization") == plain(published.QuantizationParametersT()):
        del facts["quantization"]
    return facts


def operator_facts(operator):
    facts = plain(operator)
    return {name: facts.get(name) for name in ["inputs", "outputs", "customOptions"]}


def litert_outputs(path):
    model = LiteRT(path)
    feeds = {
        name: (7 * np.arange(np.prod(port["shape"])).reshape(port["shape"]) + 3) % 5
        for name, port in model.inputs.items()
    }
    return model.run(feeds)


@pytest.mark.models
@pytest.mark.parametrize("name", shared_models())
def test_a_real_file_survives_rewriting(name, tmp_path):
    assert_survives_rewriting(shared(f"models/tflite/{name}.tflite"), tmp_path)


@pytest.mark.parametrize(
    "path", [*sorted(FIXTURES.glob("litert_torch/*.tflite")), DESCRIBED], ids=lambda path: path.stem
)
def test_a_file_survives_rewriting(path, tmp_path):
    assert_survives_rewriting(path, tmp_path)


def assert_survives_rewriting(path, tmp_path):
    copy = rewrite(path, tmp_path)
    before, after = read_model(path), read_model(copy)
    assert plain(after.signatureDefs or []) == plain(before.signatureDefs or [])
    for index, (old, new) in enumerate(zip(before.subgraphs, after.subgraphs, strict=True)):
        assert operator_names(after, index) == operator_names(before, index)
        assert list(map(operator_facts, new.operators)) == list(map(operator_facts, old.operators))
        assert list(map(tensor_facts, new.tensors)) == list(map(tensor_facts, old.tensors))
        assert constants_of(after, new) == constants_of(before, old)
    assert len(after.buffers) <= len(before.buffers) + 2
    assert packed_files(copy) == packed_files(path)
    if "TFLITE_METADATA" in dict(metadata_entries(path)):
        assert plain(read_metadata(copy).subgraphMetadata) == plain(read_metadata(path).subgraphMetadata)
    if path.stem not in NEEDS_CUSTOM_OPERATORS:
        np.testing.assert_equal(litert_outputs(copy), litert_outputs(path))

    first = copy.read_bytes()
    assert rewrite(copy, tmp_path).read_bytes() == first
    root = published.Model.GetRootAs(first)
    for buffer in map(root.Buffers, range(1, root.BuffersLength())):
        assert buffer._tab.Vector(buffer._tab.Offset(4)) % 64 == 0


def test_tensors_that_share_a_buffer_still_do(tmp_path):
    values = Tensor("float32")
    first, second = (constant(np.eye(4, dtype="float32")) for _ in range(2))
    layers = [(fed(np.ones((1, 4), "float32")), first, values), (values, second, Tensor("float32"))]
    operators = [
        Op("FULLY_CONNECTED", [x, weights, None], [y], options("FullyConnected")) for x, weights, y in layers
    ]
    small = SmallGraph(operators, tmp_path / "model.tflite")
    first, second = (small.graph.tensors[operator.inputs[1]] for operator in small.graph.operators)
    second.buffer = first.buffer
    path = write_model(small.model, small.path)

    def weight_buffers(model):
        graph = model.subgraphs[0]
        return [graph.tensors[operator.inputs[1]].buffer for operator in graph.operators]

    before, after = weight_buffers(read_model(path)), weight_buffers(read_model(rewrite(path, tmp_path)))
    assert len(set(after)) == len(set(before)) < len(before)


def versions(path):
    model = read_model(path)
    operators = zip(operator_names(model), model.subgraphs[0].operators, strict=True)
    return {(name, model.operatorCodes[operator.opcodeIndex].version) for name, operator in operators}


@pytest.mark.models
@pytest.mark.parametrize(
    "name",
    [
        "other/resnet8_int8",
        "other/toy_transformer_two_signatures",
        "text/sms_keras3_dynamic_int8",
        "text/language_detector",
        "text/sentencepiece_ragged_embedder",
    ],
)
def test_versions_are_the_converters(name, tmp_path):
    path = shared(f"models/tflite/{name}.tflite")
    # The converter gives all operators of one kind the highest version that any of them needs.
    assert dict(sorted(versions(rewrite(path, tmp_path)))) == dict(versions(path))


@pytest.mark.parametrize(
    "mode, expected, release",
    [
        ("fp16", {("DEQUANTIZE", 3), ("GELU", 1)}, "2.20.0"),
        ("int8-dynamic", {("FULLY_CONNECTED", 12), ("EMBEDDING_LOOKUP", 4)}, "2.18.0"),
        ("int8x16", {("FULLY_CONNECTED", 11), ("SOFTMAX", 3), ("BATCH_MATMUL", 3)}, "2.22.0"),
        ("int8", {("QUANTIZE", 2), ("GATHER", 2), ("FULLY_CONNECTED", 5)}, "2.22.0"),
        ("int4", {("FULLY_CONNECTED", 14), ("EMBEDDING_LOOKUP", 4)}, "2.21.0"),
    ],
)
def test_versions_of_each_scheme(mode, expected, release, tmp_path):
    (tmp_path / "texts.txt").write_text(
        "the film was good\nit is not very bad, is it?\nwho was in that movie\n" * 4
    )
    calibration = ["--calibration-dataset", tmp_path / "texts.txt"] if mode in ["int8", "int8x16"] else []
    path = export(
        write_checkpoint(tmp_path / "bert"), tmp_path / "model.tflite", "--quantize", mode, *calibration
    )
    assert expected <= versions(path)
    stored = dict(metadata_entries(path))["min_runtime_version"]
    assert stored == release.encode().ljust(16, b"\0")


def test_buffers_behind_the_flatbuffer(tmp_path):
    original = DESCRIBED
    model, behind, start = read_model(original), b"", 1 << 14
    for buffer in (model.buffers[tensor.buffer] for tensor in model.subgraphs[0].tensors):
        if buffer.data is not None:
            buffer.offset, buffer.size = start + len(behind), len(buffer.data)
            behind, buffer.data = behind + buffer.data.tobytes(), None
    path = write_model(model, tmp_path / "behind.tflite")
    path.write_bytes(path.read_bytes().ljust(start, b"\0") + behind + zipped(packed_files(original)))

    assert json_lines("run", path, "buy now") == json_lines("run", original, "buy now")
    (verdict,) = json_lines("inspect", path)
    assert mediapipe_tasks.classify(path, ["buy now"]) == mediapipe_tasks.classify(original, ["buy now"])
    assert (
        verdict["runs_on"]["mediapipe"]
        and "behind the flatbuffer" in verdict["verdicts"]["task_library"]["reason"]
    )
    assert all(json_lines("inspect", rewrite(path, tmp_path))[0]["runs_on"].values())


def zipped(files, compression=zipfile.ZIP_STORED):
    """Its offsets count from the start of the zip, wherever that is put."""
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", compression) as archive:
        archive.comment = b"a comment"
        for name, data in files.items():
            archive.writestr(name, data)
    return output.getvalue()


def test_damaged_zips_are_named(tmp_path):
    original = DESCRIBED
    whole, path = original.read_bytes(), tmp_path / "model.tflite"
    start = min(entry.header_offset for entry in zipfile.ZipFile(original).infolist())
    for contents, message in [
        (whole[:-10], "cut off"),
        (whole[:start] + whole[start:].replace(b"<PAD>", b"<BAD>"), "checksum"),
        (whole[:start] + whole[start:].replace(b"PK\1\2", b"PK\0\0"), "zip .* is damaged"),
        (whole[:start] + zipped(packed_files(original), zipfile.ZIP_DEFLATED), "compressed"),
    ]:
        path.write_bytes(contents)
        for command in [
            ["run", path, "text"],
            ["metadata", path],
            ["metadata", path, tmp_path / "out.tflite"],
        ]:
            assert re.search(message, error_of(*command))
        assert not (tmp_path / "out.tflite").exists()
        (verdict,) = json_lines("inspect", path)
        assert verdict["runs_on"]["litert"] and re.search(message, verdict["verdicts"]["mediapipe"]["reason"])


@pytest.mark.parametrize(
    "contents, message",
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"<!DOCTYPE html>", "web page"),
        (zipped({"a": b"b"}), "zip archive"),
        (struct.pack("<Q", 2) + b"{}", "textlite export"),
        (b"just some words", "not a .tflite"),
        (b"\x1c\0\0\0TFL3", "cut or damaged"),
    ],
)
def test_other_files_are_named(contents, message, tmp_path):
    (tmp_path / "model.tflite").write_bytes(contents)
    error = error_of("inspect", tmp_path / "model.tflite")
    assert message in error and "model.tflite" in error


def weights_of(model):
    return next(
        tensor
        for tensor in model.subgraphs[0].tensors
        if len(plain(tensor).get("quantization", {}).get("scale", [])) > 1
    )


FAULTS = {
    "names tensor 9999": lambda model: setattr(model.subgraphs[0].operators[0], "inputs", [9999]),
    "names tensor -1": lambda model: setattr(model.subgraphs[0], "outputs", [-1]),
    "names operator code": lambda model: setattr(model.subgraphs[0].operators[0], "opcodeIndex", 99),
    "names buffer 999": lambda model: setattr(weights_of(model), "buffer", 999),
    "names graph 1": lambda model: setattr(model.signatureDefs[0], "subgraphIndex", 1),
    "bytes, but int8": lambda model: setattr(model.buffers[weights_of(model).buffer], "data", [1, 2, 3]),
    "but 1 zero points": lambda model: setattr(weights_of(model).quantization, "zeroPoint", [0]),
    "do not fit axis 7": lambda model: setattr(weights_of(model).quantization, "quantizedDimension", 7),
    "negative dimension": lambda model: setattr(model.subgraphs[0].tensors[0], "shape", [-2]),
    "writes to the constant": lambda model: setattr(
        model.subgraphs[0].operators[0], "outputs", [model.subgraphs[0].tensors.index(weights_of(model))]
    ),
    "stored sparsely": lambda model: setattr(weights_of(model), "sparsity", published.SparsityParametersT()),
    "holds no graph": lambda model: setattr(model, "subgraphs", []),
    "version 4": lambda model: setattr(model, "version", 4),
}


@pytest.mark.parametrize("message", FAULTS)
def test_inconsistent_files_are_refused(message, tmp_path):
    model = read_model(RELEASED / "int8_dynamic.tflite")
    FAULTS[message](model)
    assert message in error_of("inspect", write_model(model, tmp_path / "model.tflite"))


def test_shared_offsets_cannot_make_a_small_file_huge(tmp_path):
    builder, copies = flatbuffers.Builder(0), 5000

    def table(name, **fields):
        getattr(published, f"{name}Start")(builder)
        for field, value in fields.items():
            getattr(published, f"{name}Add{field}")(builder, value)
        return builder.EndObject()

    def repeated(offset, count):
        builder.StartVector(4, count, 4)
        for _ in range(count):
            builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()

    tensors = repeated(table("Tensor", Name=builder.CreateString("n" * 200_000)), copies)
    builder.Finish(
        table("Model", Subgraphs=repeated(table("SubGraph", Tensors=tensors), 1), Version=3), b"TFL3"
    )
    (tmp_path / "model.tflite").write_bytes(builder.Output())
    assert "far more than a file of its size" in error_of("inspect", tmp_path / "model.tflite")


def test_cut_and_garbled_files_never_crash(tmp_path):
    whole = rewrite(DESCRIBED, tmp_path).read_bytes()
    generator, path, statuses = random.Random(1), tmp_path / "garbled.tflite", set()
    for trial in range(120):
        contents = bytearray(whole if trial % 6 else whole[: generator.randrange(len(whole))])
        for _ in range(3):
            # The tables and the metadata stand first, and the zip's directory last.
            contents[generator.randrange(-150, 3000) % len(contents)] = generator.choice(
                [0, 1, 4, 127, 128, 255]
            )
        path.write_bytes(contents)
        command = ["inspect", path] if trial % 2 else ["metadata", path, tmp_path / "out.tflite", "--json"]
        process = subprocess.run([BINARY, *command], capture_output=True, timeout=60)
        assert b"Sanitizer" not in process.stderr and b"runtime error:" not in process.stderr, trial
        statuses.add(process.returncode)
    assert statuses == {0, 1}
