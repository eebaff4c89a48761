"""A model's methods, on the inputs that Python users have. compatibility.py checks each task's answers."""

import dataclasses
import math
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import textlite
from compatibility.test_files import RECORDS
from PIL import Image
from support import checkpoints
from support.checkpoint_cases import SENTENCES
from support.data import shared
from support.litert import run_litert
from support.python_package import FILES, finish, start_python
from support.small_graphs import Op, SmallGraph, Tensor, fed, integers
from support.task_oracles import best_guesses, close_to, expected_choices, pillow_pixels
from support.tiny_tasks import encode, litert_outputs

pytestmark = pytest.mark.unsanitized

TEXTS = ["the film was good", "Zoë 😀 is not in Paris", "", "a\0b"]


def model(name, **options):
    return textlite.load(FILES / f"{name}.tflite", **options)


def scores_in_order(labels):
    return [each.score for each in sorted(labels, key=lambda each: each.index)]


def litert_scores(text, pair=None):
    return litert_outputs(FILES / "classifier.tflite", encode(text, pair))["probability"]


def test_the_program_of_the_first_release_runs():
    assert (
        finish(start_python(FILES.parents[1] / "bindings" / "python" / "compatibility.py")) == "compatible\n"
    )


@pytest.mark.parametrize(
    "container",
    [
        list,
        tuple,
        iter,
        np.array,
        lambda texts: np.array(texts, np.dtypes.StringDType()),
        lambda texts: pd.Series(texts, index=[9, 7, 5, 3]),
        lambda texts: pd.Series(texts, dtype="category"),
        pa.array,
    ],
)
def test_many_texts_in_any_container(container):
    found = [scores_in_order(labels) for labels in model("classifier").classify(container(TEXTS))]
    assert found == close_to([litert_scores(text) for text in TEXTS])


def test_a_long_list_keeps_its_order_and_names_a_bad_row():
    texts = [f"{word} [MASK]" for word in ["good", "bad", "film"]] * 700
    filler = model("fill_mask")
    assert filler.fill_mask(texts) == [filler.fill_mask(text) for text in texts[:3]] * 700
    with pytest.raises(textlite.InputError, match="^index 2101: "):
        filler.fill_mask([None, *texts, "no mask"])


def test_a_single_text_goes_with_each_of_the_other_side():
    classifier = model("classifier")
    for text, pair, pairs in [
        ("a", ["b", "c"], [("a", "b"), ("a", "c")]),
        (["a", "b"], "c", [("a", "c"), ("b", "c")]),
        (["a", "b"], ["c", "d"], [("a", "c"), ("b", "d")]),
    ]:
        found = [scores_in_order(labels) for labels in classifier.classify(text, pair=pair)]
        assert found == close_to([litert_scores(*each) for each in pairs])
    with pytest.raises(textlite.InputError, match="text has 2 items, but pair has 1"):
        classifier.classify(["a", "b"], pair=["c"])


@pytest.mark.parametrize("missing", [None, math.nan, np.float32("nan"), pd.NA])
def test_a_missing_row_gets_an_empty_result(missing):
    texts = [missing, "good film"]
    nothing, labels = model("classifier").classify(texts)
    assert len(nothing) == 0 and scores_in_order(labels) == close_to(litert_scores("good film"))
    assert np.isnan(model("embedder").embed(texts)).all(axis=1).tolist() == [True, False]
    assert np.isnan(model("embedder").similarity("a", texts)).tolist() == [True, False]
    assert model("tagger").tag(texts)[0] == [] == model("tagger").tokenize(texts)[0].ids
    assert [math.isnan(each.score) for each in model("answerer").answer("who", texts)] == [True, False]
    assert [bool(labels) for labels in textlite.langid(texts)] == [False, True]


def test_no_texts_give_no_results():
    embedder = model("embedder")
    width = embedder.outputs[0].shape[-1]
    assert embedder.embed([]).shape == (0, width) and embedder.embed([None]).shape == (1, width)
    assert (
        model("classifier").classify([])
        == model("multiple_choice").choose([], [])
        == textlite.langid([])
        == []
    )


@pytest.mark.parametrize(
    "wrong",
    [
        None,
        3,
        b"bytes",
        ["a", 3],
        [b"a"],
        [["a"]],
        {"text": "a"},
        pd.DataFrame({"text": ["a"]}),
        np.array([["a"]]),
    ],
)
def test_what_is_no_text_is_a_type_error(wrong):
    with pytest.raises(TypeError, match="^text.* must be a str"):
        model("classifier").classify(wrong)


def test_offsets_index_the_string_despite_lone_surrogates():
    text = "😀 \ud83d Zoë was in \udcff paris with Ada"
    expected = encode(text.replace("\ud83d", "\ufffd").replace("\udcff", "\ufffd"))
    tagger = model("tagger")
    tokens = tagger.tokenize(text)
    assert (tokens.ids, tokens.offsets) == (expected.ids, expected.offsets)
    entities = tagger.tag(text)
    starts, ends = zip(*expected.offsets[1:-1], strict=True)
    assert entities and all(each.start in starts and each.end in ends for each in entities)
    assert all(each.text == text[each.start : each.end] for each in entities)


def test_embeddings_are_those_of_sentence_transformers(tmp_path):
    written = textlite.export(checkpoints.write_sentence_model(tmp_path / "model"), tmp_path / "model.tflite")
    embedder, expected = textlite.load(written.path), checkpoints.pytorch_embeddings("normalized")
    with pytest.warns(textlite.TextliteWarning, match="was cut") as caught:
        found = embedder.embed(SENTENCES)
    assert caught[0].filename == __file__
    assert found.dtype == np.float32 and found.flags.writeable
    np.testing.assert_allclose(found, expected, atol=1e-5)
    np.testing.assert_allclose(embedder.embed(SENTENCES[0]), expected[0], atol=1e-5)
    assert embedder.similarity(*SENTENCES[:2]) == pytest.approx(expected[0] @ expected[1], abs=1e-5)


def test_later_masks_are_in_more():
    text = "the [MASK] is [MASK]"
    found = model("fill_mask").fill_mask(text)
    for labels, position in zip([found, *found.more], [2, 4], strict=True):
        expected = best_guesses(FILES / "fill_mask.tflite", encode(text), position)
        assert [{"label": each.label, "score": each.score} for each in labels] == close_to(expected)


def test_choices_are_shared_or_each_texts_own():
    chooser, choices = model("multiple_choice"), ["good", "very bad", "a film"]
    stored = chooser.inputs[0].shape[1]
    shared_choices, own = chooser.choose(["it is", "who"], choices), chooser.choose(["it is"], [choices[:2]])
    for found, text, offered in [(shared_choices[1], "who", choices), (own[0], "it is", choices[:2])]:
        expected = expected_choices(FILES / "multiple_choice.tflite", text, offered, stored)
        assert [dataclasses.asdict(each) for each in found] == close_to(expected)
    with pytest.raises(TypeError, match="choices must be a list"):
        chooser.choose("it is", "good")


def test_an_image_is_a_path_or_pixels(tmp_path):
    path, classifier = FILES / "picture.png", model("image_classifier")
    feed = {"pixel_values": [pillow_pixels(path) / 255]}
    expected = run_litert(FILES / "image_classifier.tflite", feed)["probability"][0]
    with Image.open(path) as picture:
        forms = [path, str(path), picture, np.asarray(picture.convert("RGBA"))]
        assert [scores_in_order(each) for each in classifier.classify_image(forms)] == close_to(
            [expected] * 4
        )
    with pytest.raises(textlite.InputError, match="uint8 array"):
        classifier.classify_image(np.zeros((8, 8, 3)))

    checkpoint = checkpoints.write_checkpoint(tmp_path / "model", "resnet", "feature-extraction")
    written = textlite.export(checkpoint, tmp_path / "model.tflite").path
    expected = run_litert(written, feed)["embedding"]
    np.testing.assert_allclose(textlite.load(written).embed_image(path), expected[0], atol=1e-4)
    assert textlite.load(written).embed_image([]).shape == (0, expected.shape[1])


def test_tensors_of_a_bare_graph(tmp_path):
    words, numbers = fed(np.array(["a", "é", ""], object), "string"), fed(np.int8([[1, -2, 3]]))
    operators = [
        Op("RESHAPE", [words, integers([3, 1])], [Tensor("string")]),
        Op("TRANSPOSE", [numbers, integers([1, 0])], [Tensor("int8")]),
    ]
    graph = SmallGraph(operators, tmp_path / "bare.tflite")
    bare = textlite.load(graph.path)
    outputs = bare.run(graph.feeds)
    assert bare.task == "unknown" and [each.type for each in bare.inputs] == ["string", "int8"]
    assert outputs["out0"].tolist() == [[b"a"], ["é".encode()], [b""]]
    assert outputs["out1"].dtype == np.int8 and outputs["out1"].tolist() == [[1], [-2], [3]]
    for wrong, message in [
        ([[1, 2, 300]], "cannot hold"),
        ([[0.5, 1, 1]], "cannot hold"),
        ([[1]], "takes int8"),
    ]:
        with pytest.raises(textlite.InputError, match=message):
            bare.run({**graph.feeds, "in1": wrong})
    with pytest.raises(textlite.InputError, match="takes the inputs"):
        bare.run({"in0": ["a"]})


def test_errors_have_their_kinds(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent.tflite") as caught:
        textlite.load(tmp_path / "absent.tflite")
    assert isinstance(caught.value, textlite.IoError)
    with pytest.raises(FileNotFoundError, match="export it"):
        textlite.load("sentence-transformers/all-MiniLM-L6-v2")
    with pytest.raises(textlite.DamagedError):
        textlite.load((FILES / "classifier.tflite").read_bytes()[:2000])
    with pytest.raises(textlite.InputError, match=r"call its classify\(\)"):
        model("classifier").embed("a")
    for options in [{"top_k": -1}, {"threshold": math.nan}]:
        with pytest.raises(textlite.InputError, match=next(iter(options))):
            model("classifier").classify("a", **options)
    for options in [{"threads": 0}, {"threads": 100_000}, {"tokenizer": "fast"}, {"signature": "none"}]:
        with pytest.raises(textlite.InputError):
            model("classifier", **options)


def test_languages_are_a_list_or_a_string():
    for languages in [["de", "nl"], "de,nl"]:
        found = textlite.langid("Das ist ein ganz normaler deutscher Satz.", languages=languages)
        assert [each.label for each in found] == ["de", "nl"]


def test_an_annotator():
    annotator = textlite.Annotator(FILES / "android_annotator_pruned.model")
    (year,), missing = annotator.annotate(["😀 in 1843", None])
    assert (year.label, year.text, year.start, missing) == ("year", "1843", 5, [])
    assert annotator.select("in 1843", 4, 5).text == "1843"
    with pytest.raises(textlite.InputError, match="outside the text"):
        annotator.select("in 1843", 0, 99)


@pytest.mark.models
def test_androids_annotator():
    annotator = textlite.Annotator(
        shared("models/android/android15/textclassifier.en.model"), time_zone="UTC"
    )
    text = "😀 Call (800) 123-4567 tomorrow at 3pm"
    for now in [datetime(2019, 6, 8, 13, 20), datetime(2019, 6, 8, 13, 20, tzinfo=UTC), "2019-06-08T13:20"]:
        phone, date = annotator.annotate(text, reference_time=now)
        assert (phone.label, phone.text, date.text) == ("phone", "(800) 123-4567", "tomorrow at 3pm")
        assert datetime.fromisoformat(date.times[0]) == datetime(2019, 6, 9, 15, tzinfo=UTC)
    assert annotator.select(text, 14, 15).text == phone.text
    assert annotator.classify(text, phone.start, phone.end).label == "phone"
    with pytest.raises(textlite.InputError, match="outside the text"):
        annotator.select(text, 0, 99)


def test_choices_to_score_on(tmp_path):
    record = RECORDS["embedder_choices"]["examples"][0]
    best, second, _ = (label["label"] for label in record["answer"]["labels"])
    rows = [(record["text"], best)] * 3 + [(record["text"], second)]
    options = {
        "choices": record["choices"],
        "template": record["template"],
        "errors": tmp_path / "wrong.jsonl",
    }
    assert textlite.evaluate(model("embedder"), rows, **options).value == 0.75
    assert (tmp_path / "wrong.jsonl").read_text().count("\n") == 1
    with pytest.raises(textlite.InputError, match="no choices"):
        model("embedder").choose("a", [])
    with pytest.raises(textlite.InputError, match="cannot rank choices"):
        model("classifier").choose("a", ["b"])
