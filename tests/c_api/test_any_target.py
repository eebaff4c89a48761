"""Every kind of .tflite file gives the oracles' answers through the C API, on any target."""

import pytest
from c_api.binding import FILES, record
from PIL import Image
from support.device_build import run_program
from support.task_oracles import close_to

pytestmark = [pytest.mark.cross, pytest.mark.unsanitized]
RECORDS = {path.stem: record(path.stem) for path in sorted(FILES.glob("*.json"))}
# Android's models are in a library of their own, and compatibility.c identifies languages.
NAMES = [
    name for name, each in RECORDS.items() if each["task"] not in ["language-identification", "annotation"]
]


def fields_of(example, scratch):
    if "image" in example:
        picture = Image.open(FILES / example["image"])
        (scratch / "picture.rgb").write_bytes(picture.tobytes())
        return [f"pixels={picture.width},{scratch / 'picture.rgb'}"]
    names = {"text": "text", "prompt": "prompt", "pair": "second", "context": "second"}
    fields = [f"{name}={example[key]}" for key, name in names.items() if key in example]
    return fields + [f"choice={choice}" for choice in example.get("choices", [])]


def expected_scores(example):
    """By what `api_ask` prints after each."""
    answer, text = example["answer"], example.get("context", example.get("text"))
    if "embedding" in answer:
        return {str(index): value for index, value in enumerate(answer["embedding"])}
    if "similarity" in answer:
        return {"0": answer["similarity"]}
    if "labels" in answer:
        return {item["label"]: item["score"] for item in answer["labels"]}

    def name_of(span):
        start, end = (len(text[: span[key]].encode()) for key in ["start", "end"])
        return f"{span.get('label', '')} {start}:{end}"

    return {name_of(span): span["score"] for span in answer.get("entities", [answer])}


@pytest.mark.parametrize("name", NAMES)
def test_answers(name, tmp_path):
    model, tolerance = FILES / RECORDS[name]["model"], RECORDS[name]["tolerance"]
    for example in RECORDS[name]["examples"]:
        top_k = len(example["answer"].get("labels", []))
        output = run_program("api_ask", model, top_k, *fields_of(example, tmp_path))
        lines = [line.split("\t", 1) for line in output.split("\n")[:-1]]
        assert {item: float(score) for score, item in lines} == close_to(expected_scores(example), tolerance)
