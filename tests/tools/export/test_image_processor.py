"""A picture model is exported with its own preprocessing, or refused."""

import json

import pytest
from support.checkpoints import write_checkpoint, write_json
from support.cli import error_of
from support.exports import export


@pytest.fixture
def checkpoint(tmp_path):
    return write_checkpoint(tmp_path / "resnet", "resnet", "image-classification")


def change_steps(checkpoint, changes):
    file = checkpoint / "preprocessor_config.json"
    write_json(file, json.loads(file.read_text()) | changes)


def test_without_a_preprocessor_nothing_is_guessed(checkpoint, tmp_path):
    (checkpoint / "preprocessor_config.json").unlink()
    assert "has no preprocessor_config.json" in error_of("export", "-m", checkpoint, tmp_path / "out.tflite")


def test_a_processors_own_config_comes_first(checkpoint, tmp_path):
    expected = export(checkpoint, tmp_path / "plain.tflite").read_bytes()
    steps = json.loads((checkpoint / "preprocessor_config.json").read_text())
    write_json(checkpoint / "processor_config.json", {"image_processor": steps})
    change_steps(checkpoint, {"size": 64})
    assert export(checkpoint, tmp_path / "nested.tflite").read_bytes() == expected


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("do_center_crop", True),
        ("do_flip_channel_order", True),
        ("do_resize", False),
        ("image_processor_type", "ViTImageProcessor"),
        ("image_std", [1, 0, 1]),
    ],
)
def test_a_step_that_is_not_implemented_is_refused_by_name(checkpoint, tmp_path, key, value):
    change_steps(checkpoint, {key: value})
    assert key in error_of("export", "-m", checkpoint, tmp_path / "out.tflite")


def test_a_step_that_is_switched_off_changes_nothing(checkpoint, tmp_path):
    expected = export(checkpoint, tmp_path / "plain.tflite").read_bytes()
    change_steps(checkpoint, {"do_center_crop": False, "do_pad": None, "crop_size": 8})
    assert export(checkpoint, tmp_path / "off.tflite").read_bytes() == expected
