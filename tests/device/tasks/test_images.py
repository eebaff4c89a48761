"""Pictures reach the graph with exactly the pixels that Pillow gives."""

import copy
import json

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from PIL import Image
from scipy.special import softmax
from support.checkpoint_cases import LABELS
from support.checkpoints import normalized, write_checkpoint
from support.cli import error_of, json_lines, scores_by_label
from support.exports import export
from support.litert import LiteRT, read_model, run_litert, write_model
from support.task_oracles import pillow_pixels
from support.tiny_tasks import tiny as tiny

CLASSES = LABELS["image-classification"]


def noise(width, height):
    return Image.fromarray(np.random.default_rng(width).integers(0, 256, (height, width, 3), dtype=np.uint8))


def export_mirror(folder, resample):
    """An exported ResNet whose graph is replaced by one that returns its input."""
    checkpoint = write_checkpoint(folder / "checkpoint", "resnet", "image-classification")
    settings = checkpoint / "preprocessor_config.json"
    settings.write_text(json.dumps({**json.loads(settings.read_text()), "resample": resample}))
    model = read_model(export(checkpoint, folder / "resnet.tflite"))
    graph = model.subgraphs[0]
    graph.tensors[graph.outputs[0]] = copy.copy(graph.tensors[graph.inputs[0]])
    model.operatorCodes = [schema.OperatorCodeT()]
    model.operatorCodes[0].builtinCode = model.operatorCodes[0].deprecatedBuiltinCode = (
        schema.BuiltinOperator.ABS
    )
    graph.operators = [schema.OperatorT()]
    graph.operators[0].inputs, graph.operators[0].outputs = graph.inputs, graph.outputs
    return write_model(model, folder / "mirror.tflite")


def assert_same_pixels(mirror, paths, resample):
    for path, line in zip(paths, json_lines("run", mirror, *paths, "--raw"), strict=True):
        seen = np.rint(np.array(line["outputs"]["probability"][0]) * 255)
        np.testing.assert_array_equal(seen, pillow_pixels(path, resample), err_msg=path.name)


@pytest.mark.parametrize("resample", range(6))
def test_resizing(tmp_path, resample):
    sizes = [(36, 36), (1, 1), (5, 17), (211, 97), (50, 333), (700, 3)]
    paths = [tmp_path / f"{width}x{height}.png" for width, height in sizes]
    for path, size in zip(paths, sizes, strict=True):
        noise(*size).save(path)
    assert_same_pixels(export_mirror(tmp_path, resample), paths, resample)


def test_kinds_of_file(tmp_path):
    picture = noise(61, 43)
    for name in ["RGB.jpg", "L.jpg", "CMYK.jpg", "RGBA.png", "L.png", "LA.png", "P.png", "1.png"]:
        picture.convert(name.split(".")[0]).save(tmp_path / name)
    picture.save(tmp_path / "progressive.jpg", progressive=True)
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        exif.endian = "<>"[orientation % 2]
        picture.save(tmp_path / f"turned-{orientation}.jpg", exif=exif)
    paths = sorted(tmp_path.iterdir())
    assert_same_pixels(export_mirror(tmp_path, Image.Resampling.BICUBIC), paths, Image.Resampling.BICUBIC)


@pytest.mark.parametrize("folder", [False, True])
def test_classification_and_scoring_of_a_folder(tiny, tmp_path, folder):
    noise(80, 50).save(tmp_path / "picture.png")
    bare = tiny("image-classification", family="resnet", folder=True)
    feeds = {"pixel_values": [normalized(pillow_pixels(tmp_path / "picture.png") / 255)]}
    expected = softmax(run_litert(bare, feeds)["logits"][0])

    model = tiny("image-classification", family="resnet", folder=folder)
    (line,) = json_lines("run", model, "--image", tmp_path / "picture.png")
    assert scores_by_label(line) == pytest.approx(dict(zip(CLASSES, expected, strict=True)), abs=1e-4)

    for label in CLASSES:
        (tmp_path / "data" / label).mkdir(parents=True)
        noise(80, 50).save(tmp_path / "data" / label / "picture.png")
    assert json_lines("eval", model, tmp_path / "data")[0]["value"] == 0.25


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_quantized_input_and_output(tiny, tmp_path, dtype):
    (tmp_path / "pictures" / "cat").mkdir(parents=True)
    for width in range(40, 72):
        picture = tmp_path / "pictures" / "cat" / f"{width}.png"
        noise(width, 50).save(picture)
    flags = ["--quantize", "int8", "--inputs-type", dtype, "--outputs-type", dtype]
    model = tiny(
        "image-classification", *flags, "--calibration-dataset", tmp_path / "pictures", family="resnet"
    )

    peer = LiteRT(model)
    scale, zero_point = peer.inputs["pixel_values"]["quantization"]
    stored = np.rint(pillow_pixels(picture) / 255 / scale + zero_point).clip(
        np.iinfo(dtype).min, np.iinfo(dtype).max
    )
    scale, zero_point = peer.outputs["probability"]["quantization"]
    expected = (peer.run({"pixel_values": [stored]})["probability"][0].astype(int) - zero_point) * scale
    (line,) = json_lines("run", model, "--image", picture)
    assert scores_by_label(line) == pytest.approx(dict(zip(CLASSES, expected, strict=True)), abs=1.01 * scale)


@pytest.mark.parametrize(
    ("name", "kept", "message"),
    [
        ("cut.jpg", 0.6, "Premature end"),
        ("cut.png", 0.6, "ends too early"),
        ("whole.gif", 1, "neither a JPEG nor a PNG"),
    ],
)
def test_a_bad_picture(tiny, tmp_path, name, kept, message):
    path = tmp_path / name
    noise(64, 64).save(path)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    error = error_of("run", tiny("image-classification", family="resnet"), "--image", path)
    assert name in error and message in error
