"""The C API gives what the oracles gave for every kind of file."""

import itertools
import random
from ctypes import c_char_p, c_int32, c_size_t

import numpy as np
import pytest
from PIL import Image
from support import small_graphs as graphs
from support.litert import LiteRT
from support.scripted import scripted_model
from support.task_oracles import close_to

from c_api import binding as c

pytestmark = pytest.mark.unsanitized
RECORDS = {path.stem: c.record(path.stem) for path in sorted(c.FILES.glob("*.json"))}
PICTURE = np.array(Image.open(c.FILES / "picture.png"))


def load(record, **options):
    kind = "android_load" if record["model"].endswith(".model") else "load"
    return c.load(c.FILES / record["model"], kind, **options)


def ask(record, model, example):
    options = c.sized(
        c.Options,
        top_k=len(example["answer"].get("labels", [])),
        prompt=example.get("prompt"),
        flags=c.EXPLAIN * ("evidence" in example["answer"])
        | c.SPANS * ("spans" in example["answer"])
        | c.MULTI_LABEL * example.get("multi_label", False),
        choice_template=example.get("template"),
    )
    if "image" in example:
        return c.ask("classify_images", model, c.image_of(PICTURE), 1, options)[0]
    second = example.get("pair", example.get("context"))
    seconds = None if second is None else c.texts([second])
    choices = example.get("choices", [])
    name, *more = {
        "text-classification": ["classify", seconds],
        "feature-extraction": ["embed"] if second is None else ["similarity", seconds],
        "token-classification": ["tag"],
        "question-answering": ["answer", seconds],
        "fill-mask": ["fill_mask"],
        "multiple-choice": ["choose", c.texts(choices), c.array(c_size_t, [len(choices)])],
        "language-identification": ["android_" * record["model"].endswith(".model") + "identify_language"],
        "annotation": ["android_annotate"],
    }["multiple-choice" if choices else record["task"]]
    return c.ask(name, model, c.texts([example["text"]]), *more, 1, None if "annotate" in name else options)[
        0
    ]


def in_bytes(text, span):
    return span | {end: len(text[: span[end]].encode()) for end in ["start", "end"]}


def expected_items(example):
    answer = example["answer"]
    if "answer" in answer:
        span = {"text": answer["answer"], **{key: answer[key] for key in ["start", "end", "score"]}}
        return [in_bytes(example["context"], span)]
    if "entities" in answer:
        return [in_bytes(example["text"], entity) for entity in answer["entities"]]
    return sorted(answer["labels"], key=lambda item: item["label"])


@pytest.mark.parametrize("name", RECORDS)
def test_answers(name):
    record = RECORDS[name]
    model = load(record)
    for example in record["examples"]:
        items, truncated = ask(record, model, example)
        assert truncated == example["answer"].get("truncated", False)
        if "embedding" in example["answer"]:
            assert items == close_to(example["answer"]["embedding"], record["tolerance"])
            continue
        if "similarity" in example["answer"]:
            assert items == close_to([example["answer"]["similarity"]], record["tolerance"])
            continue
        if "evidence" in example["answer"]:
            count = len(example["answer"]["labels"])
            items, words = items[:count], items[count:]
            evidence = [
                {key: word[key] for key in ["text", "start", "end"]} | {"weight": word["score"]}
                for word in words
            ]
            expected = [in_bytes(example["text"], word) for word in example["answer"]["evidence"]]
            assert evidence == close_to(expected, record["tolerance"])
        if "spans" in example["answer"]:
            count = len(example["answer"]["labels"])
            items, parts = items[:count], items[count:]
            spans = [{key: part[key] for key in ["label", "text", "start", "end", "score"]} for part in parts]
            expected = [in_bytes(example["text"], span) for span in example["answer"]["spans"]]
            assert spans == close_to(expected, record["tolerance"])
        if "labels" in example["answer"]:
            assert items == sorted(items, key=lambda item: -item["score"])
            items.sort(key=lambda item: item["label"])
        expected = expected_items(example)
        known = [{key: item[key] for key in like} for item, like in zip(items, expected, strict=True)]
        assert known == close_to(expected, record["tolerance"])


@pytest.mark.parametrize("name", [name for name, record in RECORDS.items() if "tokens" in record])
def test_tokens(name):
    model = load(RECORDS[name])
    for example in RECORDS[name]["tokens"]:
        sides = [example["text"], example.get("pair")]
        pairs = None if sides[1] is None else c.texts(sides[1:])
        ((tokens, truncated),) = c.ask("tokenize", model, c.texts(sides[:1]), pairs, 1, None)
        found = {
            "ids": [token["id"] for token in tokens],
            "tokens": [token["token"] for token in tokens],
            "type_ids": [token["type_id"] for token in tokens],
            "offsets": [
                c.convert(
                    sides[max(token["sequence"], 0)], c.BYTES, c.CODE_POINTS, [token["start"], token["end"]]
                )
                for token in tokens
            ],
            "truncated": truncated,
        }
        assert {key: found[key] for key in example["answer"]} == example["answer"]


@pytest.mark.parametrize("threads", [1, 3])
def test_hundreds_of_texts_in_one_call_keep_their_order(threads):
    examples = [example for example in RECORDS["classifier"]["examples"] if "pair" not in example]
    chosen = random.Random(0).choices(examples, k=300)
    model = load(RECORDS["classifier"], threads=threads)
    answers = c.ask(
        "classify", model, c.texts([each["text"] for each in chosen]), None, 300, None, inputs=300
    )
    assert [[labels[0]["score"], truncated] for labels, truncated in answers] == close_to(
        [[each["answer"]["labels"][0]["score"], "truncated" in each["answer"]] for each in chosen]
    )


def test_a_question_may_have_no_answer(tmp_path):
    model = c.load(scripted_model(tmp_path, "question-answering", {"[CLS]": [2, 2], "good": [1, 1]}, [0, 0]))

    def answer(flags):
        options = c.sized(c.Options, flags=flags)
        (span,), _ = c.ask("answer", model, c.texts(["what"]), c.texts(["it is good"]), 1, options)[0]
        return span["text"], span["start"], span["end"]

    assert (answer(0), answer(1)) == (("", 0, 0), ("good", 6, 10))


def test_a_text_that_is_too_long_to_identify_is_marked():
    texts = c.texts(["Bonjour", "Bonjour " * 300])
    answers = c.ask("identify_language", c.made_by("langid_load"), texts, 2, None, inputs=2)
    assert [truncated for _, truncated in answers] == [False, True]


def test_the_flag_chooses_mediapipes_tokenizer():
    def tokens(flags):
        model = load(RECORDS["classifier"], flags=flags)
        return [token["token"] for token in c.ask("tokenize", model, c.texts(["é"]), None, 1, None)[0][0]]

    # MediaPipe does not strip accents.
    assert (tokens(0), tokens(2)) == (["[CLS]", "e", "[SEP]"], ["[CLS]", "[UNK]", "[SEP]"])


@pytest.mark.parametrize(("format", "channels"), [(0, [0, 1, 2]), (1, [0, 1, 2, 1]), (2, [2, 1, 0, 1])])
def test_pixel_formats_and_gaps_between_rows(format, channels):
    record = RECORDS["image_classifier"]
    padded = np.pad(PICTURE[..., channels], [(0, 0), (0, 3), (0, 0)], constant_values=255).copy(order="C")
    image = c.image_of(padded, width=PICTURE.shape[1], format=format, row_bytes=padded.strides[0])[0]
    answers = c.ask("classify_images", load(record), c.array(c.Image, [image] * 6), 6, None, inputs=6)
    expected = record["examples"][0]["answer"]["labels"][0]["score"]
    assert [labels[0]["score"] for labels, _ in answers] == close_to([expected] * 6)


def test_embedding_an_image(tmp_path):
    pixels = np.ascontiguousarray(PICTURE[:8, :10])
    scaled = {"scale": 0.5, "zero_point": 0}
    inputs = [graphs.fed(pixels[None], **scaled), graphs.integers([1, pixels.size])]
    reshape = graphs.Op("RESHAPE", inputs, [graphs.Tensor("uint8", **scaled)])
    model = c.load(graphs.SmallGraph([reshape], tmp_path / "flat.tflite").path)
    assert c.ask("embed_images", model, c.image_of(pixels), 1, None)[0][0] == list(pixels.ravel() * 0.5)


def test_named_tensors_in_any_order_beside_litert():
    path = c.FILES / "answerer.tflite"
    model, oracle = c.load(path), LiteRT(path)
    assert {
        port["name"]: port["shape"][: port["rank"]] for port in c.listed("model_input", c.Tensor, model)
    } == {name: list(detail["shape_signature"]) for name, detail in oracle.inputs.items()}
    shape = [size if size > 0 else 9 for size in oracle.inputs["input_ids"]["shape_signature"]]
    ids = np.random.default_rng(0).integers(5, 90, shape)
    feeds = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids % 2}
    feeds = {name: feeds[name].astype(detail["dtype"]) for name, detail in oracle.inputs.items()}
    expected = oracle.run(feeds)
    for names in itertools.permutations(feeds):
        outputs = c.run(model, [c.tensor_of(name, feeds[name]) for name in names])
        assert {name: values.tolist() for name, (values, _) in outputs.items()} == close_to(expected)


def test_floats_are_quantized_for_an_integer_input(tmp_path):
    stored = graphs.fed(np.int8([0, 0, 0]), scale=0.5, zero_point=3)
    reshape = graphs.Op("RESHAPE", [stored, graphs.integers([3, 1])], [graphs.like(stored)])
    model = c.load(graphs.SmallGraph([reshape], tmp_path / "bare.tflite").path)
    assert c.call("model_task", model, returns=c_char_p) == b"unknown"
    given = np.float32([-1, 2, 1000])
    values, output = c.run(model, [c.tensor_of("in0", given)])["out0"]
    assert (values.tolist(), output["scale"], output["zero_point"]) == ([[1], [7], [127]], 0.5, 3)


def test_strings_go_in_and_come_out(tmp_path):
    stored = graphs.fed(["a", "b"])
    reshape = graphs.Op("RESHAPE", [stored, graphs.integers([2, 1])], [graphs.like(stored)])
    model = c.load(graphs.SmallGraph([reshape], tmp_path / "strings.tflite").path)
    strings = c.texts(["", "Zoë"])
    fields = {
        "type": 5,
        "rank": 1,
        "shape": c.array(c_int32, [2]),
        "data": c.ctypes.addressof(strings),
        "bytes": 32,
    }
    assert c.run(model, [c.sized(c.Tensor, name="in0", **fields)[0]])["out0"][0] == ["", "Zoë"]


def test_the_languages_may_change_from_call_to_call():
    model = c.made_by("langid_load")
    text = c.texts(["Bonjour tout le monde, comment allez-vous ?"])

    def ranked(**options):
        labels, _ = c.ask("identify_language", model, text, 1, c.sized(c.Options, **options))[0]
        return [label["label"] for label in labels]

    assert set(ranked(languages=" DE, en ,fr,")) == {"fr", "de", "en"}
    assert ranked(threshold=0.5) == ["fr"] and len(ranked()) == 5
    assert set(ranked(top_k=c.ALL)) == set(c.listed("model_label", None, model)) - {"und"}


@pytest.mark.parametrize("seed", range(5))
def test_offsets_in_any_order_beside_pythons_codecs(seed):
    chance = random.Random(seed)
    text = "".join(chance.choices("a é東😀\0\ufffd", k=60))
    places = [
        (len(text[:end].encode()), end, len(text[:end].encode("utf-16-le")) // 2)
        for end in range(len(text) + 1)
    ]
    for source, target in itertools.product(range(3), repeat=2):
        offsets = chance.choices(range(places[-1][source] + 1), k=50) + [places[-1][source]]
        floors = [max(place for place in places if place[source] <= offset)[target] for offset in offsets]
        assert c.convert(text, source, target, offsets) == floors
