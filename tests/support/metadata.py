"""Reads a model's MediaPipe metadata with MediaPipe's published bindings."""

import functools
import importlib.util
import zipfile
from pathlib import Path

from support.data import SHARED
from support.litert import read_model


@functools.cache
def published_metadata():
    """The bindings alone: importing their package would load MediaPipe itself, with a network."""
    package = Path(importlib.util.find_spec("mediapipe").origin).parent
    path = package / "tasks" / "metadata" / "metadata_schema_py_generated.py"
    spec = importlib.util.spec_from_file_location("published_metadata", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def shared_models():
    """Names such as "text/comment_spam". Without the folder, one name, so that a test skips visibly."""
    paths = sorted(SHARED.glob("models/tflite/*/*.tflite"))
    return [f"{path.parent.name}/{path.stem}" for path in paths] or ["absent"]


def metadata_entries(path):
    """Pairs of name and bytes."""
    model = read_model(path)
    return [
        (entry.name.decode(), bytes(_or_empty(model.buffers[entry.buffer].data)))
        for entry in model.metadata or []
    ]


def _or_empty(data):
    return b"" if data is None else data


def read_metadata(path):
    (entry,) = [data for name, data in metadata_entries(path) if name == "TFLITE_METADATA"]
    return published_metadata().ModelMetadataT.InitFromPackedBuf(entry, 0)


def packed_files(path):
    """Name to bytes, with their checksums verified."""
    if not zipfile.is_zipfile(path):
        return {}
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
        assert len(files) == len(archive.namelist())
        return files


def plain(value):
    """Objects of either published bindings as lists and dicts that compare by value, less what is empty."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, list):
        return [plain(item) for item in value]
    if hasattr(value, "__dict__"):
        fields = {name: plain(field) for name, field in vars(value).items()}
        return {name: field for name, field in fields.items() if field not in (None, [], b"", {})}
    return value
