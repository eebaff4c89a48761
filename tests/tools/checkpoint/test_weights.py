import json
import pickle
import shutil
import zipfile

import pytest
from safetensors.numpy import load_file, save_file
from support.cli import error_of
from support.data import FIXTURES
from support.exports import export

SAVED = FIXTURES / "torch"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "model").mkdir()
    shutil.copy(SAVED / "config.json", tmp_path / "model")
    return tmp_path / "model"


def put(folder, fixture, change=bytes):
    path = folder / ("pytorch_model.bin" if fixture.endswith(".bin") else "model.safetensors")
    path.write_bytes(change((SAVED / fixture).read_bytes()))
    return path


def exported(folder):
    return export(folder, folder.parent / "out.tflite").read_bytes()


def refusal(folder):
    message = error_of("export", "-m", folder, folder.parent / "refused.tflite")
    assert not (folder.parent / "refused.tflite").exists()
    return message


@pytest.fixture
def expected(folder):
    """The export of the weights as PyTorch itself widened them to float32."""
    path = put(folder, "float32.safetensors")
    result = exported(folder)
    path.unlink()
    return result


@pytest.mark.parametrize("fixture", ["mixed.safetensors", "zipped.bin", "protocol4.bin", "legacy.bin"])
def test_every_layout_gives_the_same_file(folder, expected, fixture):
    put(folder, fixture)
    assert exported(folder) == expected


def test_shards_give_the_same_file(folder, expected):
    weights = load_file(SAVED / "float32.safetensors")
    shard_of = {name: f"model-{index % 2}.safetensors" for index, name in enumerate(weights)}
    for shard in set(shard_of.values()):
        save_file({name: weights[name] for name in weights if shard_of[name] == shard}, folder / shard)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shard_of}))
    assert exported(folder) == expected

    (folder / "model-1.safetensors").unlink()
    assert "has no model-1.safetensors" in refusal(folder)


def test_a_shard_outside_the_folder_is_refused(folder):
    shutil.copy(SAVED / "float32.safetensors", folder.parent)
    index = {"weight_map": {"any": "../float32.safetensors"}}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    assert "outside its folder" in refusal(folder)


class Printer:
    def __reduce__(self):
        return print, ("this was executed",)


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize("protocol", [2, 4])
def test_a_pickle_that_calls_anything_else_is_refused(folder, protocol, zipped):
    contents = pickle.dumps({"weight": Printer()}, protocol)
    (folder / "pytorch_model.bin").write_bytes(contents)
    if zipped:
        with zipfile.ZipFile(folder / "pytorch_model.bin", "w") as archive:
            archive.writestr("archive/data.pkl", contents)
    message = refusal(folder)
    assert ".print" in message and "only tensors" in message


@pytest.mark.parametrize("fixture", ["float32.safetensors", "zipped.bin", "legacy.bin"])
@pytest.mark.parametrize("kept", [0, 5, 300, -10])
def test_a_cut_file_is_named(folder, fixture, kept):
    path = put(folder, fixture, lambda contents: contents[:kept])
    message = refusal(folder)
    assert path.name in message and "again" in message


def test_missing_weights_and_git_lfs_pointers_are_named(folder):
    assert "has no weights" in refusal(folder)
    (folder / "model.safetensors").write_text("version https://git-lfs.github.com/spec/v1\n")
    assert "git lfs pull" in refusal(folder)


def test_a_config_may_have_a_bom_and_crlf(folder, expected):
    put(folder, "float32.safetensors")
    config = folder / "config.json"
    config.write_bytes(b"\xef\xbb\xbf" + config.read_bytes().replace(b"\n", b"\r\n"))
    assert exported(folder) == expected


@pytest.mark.parametrize(
    "change, named",
    [
        (lambda text: text[:-20], "not valid JSON"),
        (lambda text: text.replace('"hidden_size": 4', '"hidden_size": "four"'), '"hidden_size" must be'),
        (lambda text: "[" * 10000 + "]" * 10000, "levels deep"),
    ],
)
def test_errors_in_a_config_name_the_file_and_key(folder, change, named):
    put(folder, "float32.safetensors")
    (folder / "config.json").write_text(change((SAVED / "config.json").read_text()))
    message = refusal(folder)
    assert "config.json" in message and named in message
