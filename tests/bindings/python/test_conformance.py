"""The oracles' answers in tests/compatibility/files, which C and JavaScript give too."""

import dataclasses
import warnings

import pytest
import textlite
from compatibility.test_files import FILES, RECORDS, assert_same

pytestmark = pytest.mark.unsanitized


def ranking_of(record, example):
    path, text, top_k = FILES / record["model"], example.get("text"), len(example["answer"]["labels"])
    if record["task"] == "language-identification":
        return textlite.langid(text, model=path, top_k=top_k, spans="spans" in example["answer"])
    model = textlite.load(path, threads=1)
    if "image" in example:
        return model.classify_image(FILES / example["image"], top_k=top_k)
    explain = "evidence" in example["answer"]
    if "choices" in example:
        options = {name: example[name] for name in ["template", "multi_label"] if name in example}
        return model.choose(text, example["choices"], explain=explain, **options)
    if record["task"] == "fill-mask":
        return model.fill_mask(text, top_k=top_k)
    return model.classify(
        text, pair=example.get("pair"), prompt=example.get("prompt"), top_k=top_k, explain=explain
    )


def answer_of(record, example):
    """In the record's form."""
    path, text, expected = FILES / record["model"], example.get("text"), example["answer"]
    if "labels" in expected:
        return dataclasses.asdict(ranking_of(record, example))
    if record["task"] == "annotation":
        return {"entities": [dataclasses.asdict(each) for each in textlite.Annotator(path).annotate(text)]}
    model = textlite.load(path, threads=1)
    if "entities" in expected:
        return {"entities": [dataclasses.asdict(each) for each in model.tag(text)]}
    if "answer" in expected:
        answer = model.answer(text, example["context"])
        return dataclasses.asdict(answer) | {"answer": answer.text}
    with warnings.catch_warnings(record=True, action="always") as cuts:
        if "similarity" in expected:
            found = {"similarity": model.similarity(text, example["pair"], prompt=example.get("prompt"))}
        else:
            found = {"embedding": model.embed(text, prompt=example.get("prompt")).tolist()}
    return found | {"truncated": bool(cuts)}


def assert_answers(expected, found, tolerance):
    assert_same(expected, found | {"truncated": found.get("truncated") or None}, tolerance)


@pytest.mark.parametrize("name", RECORDS)
def test_answers(name):
    for example in RECORDS[name]["examples"]:
        assert_answers(example["answer"], answer_of(RECORDS[name], example), RECORDS[name]["tolerance"])


@pytest.mark.parametrize("name", [name for name, record in RECORDS.items() if "tokens" in record])
def test_tokens(name):
    model = textlite.load(FILES / RECORDS[name]["model"])
    for example in RECORDS[name]["tokens"]:
        tokens = model.tokenize(example["text"], pair=example.get("pair"))
        assert_answers(example["answer"], dataclasses.asdict(tokens), 0)


@pytest.mark.parametrize("name", [name for name, record in RECORDS.items() if "tensors" in record])
def test_tensors(name):
    model = textlite.load(FILES / RECORDS[name]["model"])
    for example in RECORDS[name]["tensors"]:
        outputs = {name: array.tolist() for name, array in model.run(example["inputs"]).items()}
        assert_answers(example["answer"], {"outputs": outputs}, RECORDS[name]["tolerance"])
