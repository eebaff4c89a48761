"""Wrong arguments get an error that says what to do."""

import ctypes
import os
import re
from ctypes import c_bool, c_float, c_int32, c_size_t

import numpy as np
import pytest
from support.cli import ROOT

from c_api import binding as c

pytestmark = pytest.mark.unsanitized
CLASSIFIER = c.FILES / "classifier.tflite"
TEXT = c.texts(["the [MASK]"])
ONE = c.array(c_size_t, [1])
PIXELS = np.zeros((4, 5, 3), np.uint8)
IMAGE = c.image_of(PIXELS)
ZERO = c.array(c_int32, [0])

# For each function, a model that suits it and arguments that it needs. Its options follow them.
TASKS = {
    "classify": ("classifier.tflite", TEXT, None, 1),
    "embed": ("embedder.tflite", TEXT, 1),
    "similarity": ("embedder.tflite", TEXT, TEXT, 1),
    "tag": ("tagger.tflite", TEXT, 1),
    "answer": ("answerer.tflite", TEXT, TEXT, 1),
    "fill_mask": ("fill_mask.tflite", TEXT, 1),
    "choose": ("multiple_choice.tflite", TEXT, TEXT, ONE, 1),
    "classify_images": ("image_classifier.tflite", IMAGE, 1),
    "identify_language": ("languages.tflite", TEXT, 1),
    "tokenize": ("classifier.tflite", TEXT, None, 1),
    "android_identify_language": ("android_languages_int8.model", TEXT, 1),
    "android_annotate": ("android_annotator_pruned.model", TEXT, 1),
}


def load(name):
    return c.load(c.FILES / name, "android_load" if name.endswith(".model") else "load")


def refusal(code, action, *arguments, **options):
    with pytest.raises(c.Failure) as caught:
        action(*arguments, **options)
    assert caught.value.code == code, caught.value
    return str(caught.value)


def test_every_function_takes_all_null_arguments():
    headers = "".join(path.read_text() for path in (ROOT / "include" / "textlite").glob("*.h"))
    functions = re.findall(r"^TEXTLITE_API ([\w *]+?) textlite_(\w+)\(", headers, re.MULTILINE)
    assert len(functions) > 40
    for returns, name in functions:
        if name == "request_amx":  # it takes nothing, and would change the kernels of later tests
            continue
        answer = c.call(name, *[0] * 8, returns={"bool": c_bool, "int32_t": c_int32}.get(returns, c_size_t))
        if returns == "textlite_error*" and name != "convert_offsets":
            assert c.call("error_code", answer, returns=c_int32) == c.BAD_INPUT, name
        elif returns != "void" and name not in ("version", "error_message"):
            assert not answer, name


@pytest.mark.parametrize("name", TASKS)
def test_each_needed_pointer_is_checked_and_the_model_stays_usable(name):
    file, *arguments = TASKS[name]
    arguments = [load(file), *arguments]
    expected = c.ask(name, *arguments, None)
    for index in (index for index, each in enumerate(arguments[:-1]) if each is not None):
        broken = [*arguments[:index], None, *arguments[index + 1 :]]
        assert "must not be NULL" in refusal(c.BAD_INPUT, c.ask, name, *broken, None)
    assert "must not be NULL" in refusal(c.BAD_INPUT, c.check, name, *arguments, None, None)
    assert c.ask(name, *arguments, None) == expected
    assert c.ask(name, arguments[0], *[None] * (len(arguments) - 2), 0, None) == [([], False)]


@pytest.mark.parametrize("name", [name for name in TASKS if name != "tokenize"])
def test_another_tasks_model_is_refused(name):
    others = ["android_annotator_pruned.model", "android_languages_int8.model"] if "android" in name else []
    for file in others or ["tagger.tflite", "embedder.tflite", "image_classifier.tflite"]:
        if file != TASKS[name][0] and (name, file) != ("choose", "embedder.tflite"):
            refusal(c.WRONG_TASK, c.ask, name, load(file), *TASKS[name][1:], None)


def test_a_model_without_a_tokenizer_says_so():
    assert "no tokenizer" in refusal(
        c.WRONG_TASK, c.ask, "tokenize", load("image_classifier.tflite"), TEXT, None, 1, None
    )


@pytest.mark.parametrize("name", ["classify", "tokenize"])
@pytest.mark.parametrize("bad", [b"a\xff", b"a\xc0\x80", b"a\xed\xa0\xbd\xed\xb8\x80", b"a\xf0\x9f"])
def test_text_that_is_not_utf8_is_named(name, bad):
    message = refusal(
        c.BAD_INPUT, c.ask, name, c.load(CLASSIFIER), c.texts([b"a"] * 200 + [bad]), None, 201, None
    )
    assert message.startswith("input 200: the text is not UTF-8 at offset 1")


def test_a_tasks_own_error_names_its_input():
    message = refusal(
        c.BAD_INPUT, c.ask, "fill_mask", load("fill_mask.tflite"), c.texts(["[MASK]", "a"]), 2, None
    )
    assert message.startswith("input 1: the text has no mask")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"size": 0}, "sizeof"),
        ({"size": 2**40}, "sizeof"),
        ({"top_k": -2}, "top_k"),
        ({"threshold": float("nan")}, "threshold"),
        ({"prompt": b"\xff"}, "prompt"),
    ],
)
def test_bad_options(options, words):
    given = c.sized(c.Options, **options)
    assert words in refusal(c.BAD_INPUT, c.ask, "classify", c.load(CLASSIFIER), TEXT, None, 1, given)


def test_structs_of_older_and_newer_callers():
    def labels(options):
        return len(c.ask("classify", c.load(CLASSIFIER), TEXT, None, 1, options)[0][0])

    assert labels(c.sized(c.Options, size=16, top_k=2, prompt=b"\xff")) == 2
    newer = c.struct(**dict(c.Options._fields_), novelty=c_size_t)
    assert labels(c.sized(newer, top_k=1)) == 1
    assert "newer textlite" in refusal(c.UNSUPPORTED, labels, c.sized(newer, novelty=1))
    assert "newer textlite" in refusal(c.UNSUPPORTED, c.load, CLASSIFIER, flags=1 << 20)

    image = c.struct(**dict(c.Image._fields_), novelty=c_size_t)
    images = c.array(image, [c.sized(image, pixels=PIXELS.ctypes.data, width=5, height=4)[0]] * 2)
    first, second = c.ask("classify_images", load("image_classifier.tflite"), images, 2, None, inputs=2)
    assert first == second


def test_what_cannot_be_loaded(tmp_path):
    assert "absent" in refusal(c.IO, c.load, tmp_path / "absent")
    assert "\ufffd" in refusal(c.IO, c.made_by, "load", b"\xff", None)
    assert "serving_default" in refusal(c.BAD_INPUT, c.load, CLASSIFIER, signature="other")
    assert "threads" in refusal(c.BAD_INPUT, c.load, CLASSIFIER, threads=-2)
    assert "Android" in refusal(c.DAMAGED, c.load, c.FILES / "android_languages_int8.model")
    refusal(c.DAMAGED, c.load, CLASSIFIER, "android_load")
    for kind in ["load_memory", "android_load_memory"]:
        refusal(c.DAMAGED, c.made_by, kind, None, 0, None)
        refusal(c.BAD_INPUT, c.made_by, kind, None, 10, None)


def test_descriptors_that_do_not_hold_a_model():
    size = CLASSIFIER.stat().st_size
    with CLASSIFIER.open("rb") as file:
        for offset, length in [(-4, size), (0, -2), (4, size), (size + 1, c.ALL), (2**62, 2**62)]:
            refusal(c.BAD_INPUT, c.made_by, "load_descriptor", file.fileno(), offset, length, None)
        for offset, length in [(0, 0), (0, size // 2), (size, c.ALL)]:
            refusal(c.DAMAGED, c.made_by, "load_descriptor", file.fileno(), offset, length, None)
        assert file.read(8)[4:] == b"TFL3"
    refusal(c.IO, c.made_by, "load_descriptor", -1, 0, c.ALL, None)
    pipe = os.pipe()
    assert "load from memory" in refusal(c.BAD_INPUT, c.made_by, "load_descriptor", pipe[0], 0, c.ALL, None)
    for end in pipe:
        os.close(end)


@pytest.mark.parametrize("shift", [1, 2, 4])
def test_borrowed_memory_may_start_anywhere(shift):
    data = CLASSIFIER.read_bytes()
    buffer = ctypes.create_string_buffer(b"x" * shift + data)
    model = c.made_by(
        "load_memory", ctypes.addressof(buffer) + shift, len(data), c.sized(c.LoadOptions, flags=1)
    )
    assert c.ask("classify", model, TEXT, None, 1, None) == c.ask(
        "classify", c.load(CLASSIFIER), TEXT, None, 1, None
    )


@pytest.mark.parametrize(
    "fields", [{"width": 0}, {"height": -1}, {"format": 3}, {"row_bytes": 14}, {"pixels": None}]
)
def test_bad_images(fields):
    model = load("image_classifier.tflite")
    refusal(c.BAD_INPUT, c.ask, "classify_images", model, c.image_of(PIXELS, **fields), 1, None)


@pytest.mark.parametrize(
    ("name", "fields", "words"),
    [
        ("ids", {}, "no input 'ids'; give each of these once: "),
        ("attention_mask", {}, "given twice"),
        ("input_ids", {"bytes": 8}, "takes 12 bytes, not 8"),
        ("input_ids", {"type": 258}, "258 is no type"),
        ("input_ids", {"type": 9, "bytes": 3}, "takes int32"),
        ("input_ids", {"rank": 9}, "rank is 9"),
        ("input_ids", {"shape": c.array(c_int32, [1, -1])}, "real size"),
        ("input_ids", {"shape": None}, "NULL"),
        ("input_ids", {"data": None}, "NULL"),
    ],
)
def test_bad_tensors(name, fields, words):
    model, ones = c.load(CLASSIFIER), np.ones((1, 3), np.int32)
    others = [c.tensor_of(each, ones) for each in ["attention_mask", "token_type_ids"]]
    assert "takes 3 inputs, not 2" in refusal(c.BAD_INPUT, c.run, model, others)
    assert words in refusal(c.BAD_INPUT, c.run, model, [*others, c.tensor_of(name, ones, **fields)])


def test_bad_offsets_change_nothing():
    offsets = c.array(c_size_t, [2, 3])
    assert "past the text" in refusal(
        c.BAD_INPUT, c.check, "convert_offsets", c.texts(["é"])[0], 0, 1, offsets, 2
    )
    assert list(offsets) == [2, 3]
    assert "no unit" in refusal(c.BAD_INPUT, c.convert, "a", 0, 3, [0])


def test_bad_arguments_for_the_pieces():
    model, weight, logits = load("android_languages_int8.model"), c.array(c_float, [1]), (c_float * 3)()
    far = c.array(c_int32, [31])
    assert "no feature 31" in refusal(
        c.BAD_INPUT, c.check, "android_logits", model, far, ZERO, weight, 1, logits, 3
    )
    assert "no row 31" in refusal(
        c.BAD_INPUT, c.check, "android_logits", model, ZERO, far, weight, 1, logits, 3
    )
    assert "3 logits" in refusal(
        c.BAD_INPUT, c.check, "android_logits", model, ZERO, ZERO, weight, 1, logits, 2
    )
    refusal(c.WRONG_TASK, c.check, "android_add_embedding", model, ZERO, 1, logits, 3)
    refusal(
        c.BAD_INPUT,
        c.check,
        "android_add_embedding",
        load("android_annotator_pruned.model"),
        ZERO,
        1,
        logits,
        3,
    )
