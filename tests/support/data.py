"""Finds the real data and models that some tests need, and skips those tests where they are absent."""

from pathlib import Path

import pytest

from support.cli import ROOT

FIXTURES = ROOT / "tests" / "fixtures"
SHARED = ROOT.parent / "shared"


def shared(relative):
    if not SHARED.is_dir():
        pytest.skip("the folder ../shared is absent")
    return SHARED / relative


def hub_checkpoint(name, weights=True):
    """The folder of a checkpoint in Hugging Face's cache, downloaded if need be."""
    from huggingface_hub import errors, snapshot_download

    patterns = ["*.json", "*.txt", "*.model"] + (["*model.safetensors"] if weights else [])
    try:
        return Path(
            snapshot_download(name, allow_patterns=patterns, ignore_patterns=["onnx/*", "openvino/*"])
        )
    except (errors.LocalEntryNotFoundError, errors.HfHubHTTPError) as error:
        pytest.skip(f"the model hub does not serve {name}: {type(error).__name__}")
