"""DataFrames and lists give what the same rows give from a file."""

import collections

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import textlite
from support.corpora import tickets, write_csv
from support.python_package import FILES
from support.small_graphs import bag_of_tokens

pytestmark = [pytest.mark.unsanitized, pytest.mark.filterwarnings("ignore::textlite.TextliteWarning")]

CLASSIFIER = FILES / "classifier.tflite"
ROWS = [(text, ["bad", "fair", "good"][row % 3]) for row, (text, _) in enumerate(tickets(36))]
FRAME = pd.DataFrame(ROWS, columns=["text", "label"])
Ticket = collections.namedtuple("Ticket", "label text")

FORMS = {
    "DataFrame": FRAME,
    "other columns": FRAME.assign(day=pd.Timestamp("2020-01-01"), raw=b"\xff").set_index(FRAME.index + 7),
    "categories": FRAME.astype({"label": "category", "text": "string"}),
    "unnamed columns": pd.DataFrame(ROWS),
    "missing values": pd.concat([FRAME, pd.DataFrame({"text": ["a", None], "label": [np.nan, "bad"]})]),
    "Arrow": pa.Table.from_pandas(FRAME),
    "columns": FRAME.to_dict("list"),
    "dicts": FRAME.to_dict("records"),
    "pairs": ROWS,
    "label first": [(label, text) for text, label in ROWS],
    "named tuples": [Ticket(label, text) for text, label in ROWS],
    "array": FRAME.to_numpy(),
}


@pytest.fixture
def path(tmp_path):
    return write_csv(tmp_path / "rows.csv", ROWS)


@pytest.mark.parametrize("form", FORMS)
def test_each_form_scores_as_the_file_does(form, path):
    assert textlite.evaluate(CLASSIFIER, FORMS[form]).report == textlite.evaluate(CLASSIFIER, path).report


def test_columns_count_in_the_frames_order(path):
    frame = FRAME.rename(columns={"text": "z", "label": "a"})
    score = textlite.evaluate(CLASSIFIER, frame, text_column=1, label_column="a")
    assert score.report == textlite.evaluate(CLASSIFIER, path).report


def test_training_and_calibration_write_the_same_bytes(path, tmp_path):
    def written(function, *inputs, **keywords):
        return function(*inputs, tmp_path / "out.tflite", **keywords).path.read_bytes()

    assert written(textlite.train, FRAME) == written(textlite.train, path)
    int8 = {"quantize": "int8", "max_drop": 100}
    texts = (text for text, _ in ROWS)
    assert written(textlite.quantize, CLASSIFIER, calibration_dataset=texts, data=FRAME, **int8) == written(
        textlite.quantize, CLASSIFIER, calibration_dataset=path, data=path, **int8
    )


def test_compare(path):
    models = [FILES / "fp16.tflite", FILES / "int4.tflite"]
    for data in (FRAME["text"], FRAME["text"].tolist()):
        assert textlite.compare(models, data)[1].agreement == textlite.compare(models, path)[1].agreement


def test_tensors_as_dicts_of_arrays(tmp_path):
    model = bag_of_tokens(tmp_path / "bare.tflite", names=["ids"], rows=96)
    shape = textlite.load(model).inputs[0].shape
    rows = [{"ids": np.full(np.abs(shape), row)} for row in range(5)]
    assert textlite.compare([model, model], rows)[1].report["rows"] == 5


def test_errors_name_the_row():
    with pytest.raises(textlite.InputError, match="<data>, item 2: the label 'odd'"):
        textlite.evaluate(CLASSIFIER, [("a good film", "good"), ("a dull film", "odd")])
    with pytest.raises(textlite.InputError, match="<data>, item 1: a list or a nested value"):
        textlite.evaluate(CLASSIFIER, {"text": [b"good"], "label": ["good"]})
    with pytest.raises(textlite.InputError, match="differ in length"):
        textlite.evaluate(CLASSIFIER, {"text": ["a"], "label": []})
    with pytest.raises(textlite.InputError, match="has no rows"):
        textlite.evaluate(CLASSIFIER, [])
    with pytest.raises(TypeError, match="data must be a path, a DataFrame"):
        textlite.evaluate(CLASSIFIER, 7)
