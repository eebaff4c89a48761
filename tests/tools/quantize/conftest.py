import pytest
from support.checkpoints import write_checkpoint
from support.exports import export
from support.quantized import sentences, write_texts


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return write_checkpoint(tmp_path_factory.mktemp("checkpoint"))


@pytest.fixture(scope="module")
def classifier(checkpoint, tmp_path_factory):
    """A float BERT of free length."""
    return export(checkpoint, tmp_path_factory.mktemp("float") / "classifier.tflite")


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    return write_texts(tmp_path_factory.mktemp("data") / "texts.txt", sentences(80))


@pytest.fixture
def output(tmp_path):
    return tmp_path / "out.tflite"
