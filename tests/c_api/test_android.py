"""Android's models through the C API: dates, taps, and the pieces beside NumPy."""

import ctypes
import time
from ctypes import c_float, c_int32

import numpy as np
import pytest
from support import android
from support.android_oracles import buckets_of, network_of, values_of, widen
from support.data import shared

from c_api import binding as c

pytestmark = pytest.mark.unsanitized
EMBEDDING, HIDDEN_WEIGHTS, HIDDEN_BIAS, SOFTMAX_WEIGHTS, SOFTMAX_BIAS = range(5)


def load(path, **options):
    return c.load(path, "android_load", **options)


def decoded(matrix):
    """The values of a view, read as the header says."""
    rows, columns, bits = matrix["rows"], matrix["columns"], matrix["bits"]
    data = np.frombuffer(ctypes.string_at(matrix["data"], rows * matrix["row_bytes"]), np.uint8).reshape(
        rows, -1
    )
    if matrix["type"] < 2:
        return data.view(np.float32) if bits == 32 else widen(data.view(np.uint16))
    if matrix["type"] == 4:
        fields = np.unpackbits(data, 1, columns * bits, "little").reshape(rows, columns, bits)
        scales = np.frombuffer(ctypes.string_at(matrix["scales"], 4 * rows), np.float32)
        return (fields @ 2 ** np.arange(bits) - 2 ** (bits - 1)) * scales[:, None]
    codes = data.astype(int)
    integers = codes - 128 if bits == 8 else np.dstack([codes >> 4, codes & 15]).reshape(rows, -1) * 16 - 120
    return integers * widen(np.frombuffer(ctypes.string_at(matrix["scales"], 2 * rows), np.uint16))[:, None]


@pytest.mark.parametrize("name", ["android_languages_int4.model", "android_languages_int8.model"])
def test_a_networks_matrices_and_logits(name):
    model, (tables, layers) = load(c.FILES / name), network_of(c.FILES / name).values()
    stored = [
        [table[0] for table in tables],
        [layers[0][0]],
        [layers[0][1]],
        [layers[1][0]],
        [layers[1][1]],
        [],
    ]
    for role, matrices in enumerate(stored):
        for view, matrix in zip(
            c.listed("android_model_matrix", c.Matrix, model, role), matrices, strict=True
        ):
            np.testing.assert_allclose(decoded(view), values_of(matrix), rtol=1e-6)

    random = np.random.default_rng(0)
    features, rows, weights = random.integers(0, 3, 20), random.integers(0, 31, 20), random.random(20)
    sums = np.zeros((3, 10))
    for feature, row, weight in zip(features, rows, weights, strict=True):
        sums[feature] += values_of(tables[feature][0])[row] * weight
    hidden = np.maximum(sums.ravel() @ values_of(layers[0][0]) + values_of(layers[0][1])[:, 0], 0)
    logits = (c_float * 3)()
    given = c.array(c_int32, features), c.array(c_int32, rows), c.array(c_float, weights)
    c.check("android_logits", model, *given, 20, logits, 3)
    np.testing.assert_allclose(
        logits, hidden @ values_of(layers[1][0]) + values_of(layers[1][1])[:, 0], atol=1e-4
    )


@pytest.mark.parametrize("name", ["android_annotator_3_bits.model", "android_annotator_pruned.model"])
def test_adding_an_embedding(name):
    model, (table, rows) = load(c.FILES / name), buckets_of(c.FILES / name)
    (view,) = c.listed("android_model_matrix", c.Matrix, model, EMBEDDING)
    assert view["rows"] == rows and np.isclose(decoded(view), table[7]).all(1).any()
    ids, total = [0, 7, 7, 199], c.array(c_float, range(12))
    c.check("android_add_embedding", model, c.array(c_int32, ids), 4, total, 12)
    np.testing.assert_allclose(total, np.arange(12) + table[ids].mean(0), atol=1e-5)

    before = list(total)
    with pytest.raises(c.Failure, match="no bucket 200"):
        c.check("android_add_embedding", model, c.array(c_int32, [0, 200]), 2, total, 12)
    assert list(total) == before


def test_dates_follow_the_options_of_each_call(tmp_path):
    rules = {
        0: ["en-*"],
        1: [{0: [{0: r"(\d+) (March)", 1: np.int32([1, 4, 3])}], 1: np.int32([0])}],
        2: [{0: meaning, 1: text, 2: np.int32([0])} for meaning, text in {41: r"\d+", 5: "March"}.items()],
    }
    model = load(android.save_annotator(tmp_path / "dates.model", {11: rules}))

    def dates(**options):
        spans, _ = c.ask(
            "android_annotate", model, c.texts(["é 3 March"]), 1, c.sized(c.DateOptions, **options)
        )[0]
        return [
            (span["start"], span["granularity"], str(np.datetime64(span["times"][0], "ms"))[:13])
            for span in spans
        ]

    assert dates(time_zone="UTC", reference_time_ms=1560000000000) == [(3, "day", "2019-03-03T00")]
    assert dates(time_zone="UTC", reference_time_ms=1) == [(3, "day", "1970-03-03T00")]
    assert dates(time_zone="Asia/Tokyo", reference_time_ms=1) == [(3, "day", "1970-03-02T15")]
    assert dates(locales="de") == []
    this_year = time.gmtime().tm_year
    assert int(dates(time_zone="UTC")[0][2][:4]) - this_year in (0, 1)
    with pytest.raises(c.Failure, match="Mars/Olympus"):
        dates(time_zone="Mars/Olympus")


@pytest.mark.parametrize(("text", "start", "end"), [(b"Ada \xff", 0, 3), (b"Ada", 2, 2), (b"Ada", 2, 9)])
def test_what_android_does_not_answer_is_no_error(text, start, end):
    model = load(c.FILES / "android_annotator_3_bits.model")
    assert c.ask("android_classify", model, c.texts([text])[0], start, end, None) == [([], False)]
    (((tap,), _),) = c.ask("android_select", model, c.texts([text])[0], start, end, None)
    assert (tap["start"], tap["end"], tap["text_length"]) == (start, end, 0)


@pytest.mark.models
def test_the_real_annotator_gives_the_originals_answers():
    name = "android15/textclassifier.en.model"
    model = load(shared(f"models/android/{name}"), flags=4)
    rows = [
        line.split("\t") for line in shared("models/android/annotator_expected.tsv").read_text().split("\n")
    ]
    rows = [row[2:] for row in rows if row[:2] == [name, "net"]]
    assert len(rows) > 100
    for operation, span, expected, written in rows:
        text = written.replace("\\n", "\n").replace("\\t", "\t")
        if operation == "annotate":
            arguments = [c.texts([text]), 1]
        elif all(0 <= int(end) <= len(text) for end in span.split(",")):
            arguments = [c.texts([text])[0], *(len(text[: int(end)].encode()) for end in span.split(","))]
        else:
            continue
        found = [
            [*map(str, c.convert(text, c.BYTES, c.CODE_POINTS, [each["start"], each["end"]])), each["label"]]
            for each in c.ask(f"android_{operation}", model, *arguments, None)[0][0]
        ]
        fields = {"annotate": slice(3), "select": slice(2), "classify": slice(2, 3)}[operation]
        wanted = [item.split(",")[: len(range(3)[fields])] for item in expected.split(";") if item != "-"]
        assert [each[fields] for each in found] == wanted, written
