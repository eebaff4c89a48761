import pytest
from support.checkpoints import generator, write_checkpoint, write_sentence_model
from support.exports import export
from support.quantized import sentences, write_json_lines, write_texts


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


@pytest.fixture(scope="module")
def embedder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("embedder")
    return export(write_sentence_model(folder / "checkpoint"), folder / "float.tflite")


@pytest.fixture
def vectors(tmp_path):
    rows = [{"in0": generator(index).uniform(size=(1, 32))} for index in range(40)]
    return write_json_lines(tmp_path / "vectors.jsonl", rows)
