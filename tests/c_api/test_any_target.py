"""Every kind of .tflite file gives the oracles' answers through the C API, on any target."""

import pytest
from c_api.binding import FILES, record
from PIL import Image
from support.closeness import close_to
from support.device_build import run_program

pytestmark = [pytest.mark.cross, pytest.mark.unsanitized]
RECORDS = {path.stem: record(path.stem) for path in sorted(FILES.glob("*.json"))}
# Android's models are in a library of their own.
NAMES = [name for name, each in RECORDS.items() if each["model"].endswith(".tflite")]


def fields_of(example, scratch):
    if "image" in example:
        picture = Image.open(FILES / example["image"])
        (scratch / "picture.rgb").write_bytes(picture.tobytes())
        return [f"pixels={picture.width},{scratch / 'picture.rgb'}"]
    names = {
        "text": "text",
        "prompt": "prompt",
        "pair": "second",
        "context": "second",
        "template": "template",
    }
    fields = [f"{name}={example[key]}" for key, name in names.items() if key in example]
    fields.append(f"flags={2 * ('evidence' in example['answer']) | 4 * example.get('multi_label', False)}")
    return fields + [f"choice={choice}" for choice in example.get("choices", [])]


def expected_scores(example):
    """By what `api_ask` prints after each."""
    answer, text = example["answer"], example.get("context", example.get("text"))
    if "embedding" in answer:
        return {str(index): value for index, value in enumerate(answer["embedding"])}
    if "similarity" in answer:
        return {"0": answer["similarity"]}

    def name_of(span):
        start, end = (len(text[: span[key]].encode()) for key in ["start", "end"])
        return f"{span.get('label', '')} {start}:{end}"

    if "labels" in answer:
        weights = {name_of(word): word["weight"] for word in answer.get("evidence", [])}
        return {item["label"]: item["score"] for item in answer["labels"]} | weights
    return {name_of(span): span["score"] for span in answer.get("entities", [answer])}


def ask(name, *fields, top_k=0):
    return run_program("api_ask", FILES / RECORDS[name]["model"], top_k, *fields).split("\n")[:-1]


def scores_in(lines):
    return {item: float(score) for score, item in (line.split("\t", 1) for line in lines)}


def having(field):
    return [name for name in NAMES if field in RECORDS[name]]


@pytest.mark.parametrize("name", NAMES)
def test_answers(name, tmp_path):
    for example in RECORDS[name]["examples"]:
        lines = ask(name, *fields_of(example, tmp_path), top_k=len(example["answer"].get("labels", [])))
        assert scores_in(lines) == close_to(expected_scores(example), RECORDS[name]["tolerance"])


@pytest.mark.parametrize("name", having("labels"))
def test_task_and_labels(name):
    assert ask(name, "call=describe") == [RECORDS[name]["task"], *RECORDS[name]["labels"]]


@pytest.mark.parametrize("name", having("tokens"))
def test_tokens(name, tmp_path):
    for example in RECORDS[name]["tokens"]:
        found = {"ids": [], "type_ids": [], "tokens": [], "offsets": []}
        for line in ask(name, "call=tokenize", *fields_of(example, tmp_path)):
            *numbers, token = line.split(" ")
            token_id, type_id, sequence, start, end, found["truncated"] = map(int, numbers)
            text = example["pair" if sequence == 1 else "text"].encode()
            found["ids"].append(token_id)
            found["type_ids"].append(type_id)
            found["tokens"].append(bytes.fromhex(token).decode())
            found["offsets"].append([len(text[:offset].decode()) for offset in [start, end]])
        assert {key: found[key] for key in example["answer"]} == example["answer"]


@pytest.mark.parametrize("name", having("tensors"))
def test_tensors(name):
    for example in RECORDS[name]["tensors"]:
        fields = [f"tensor={key} {' '.join(map(str, row))}" for key, (row,) in example["inputs"].items()]
        outputs = example["answer"]["outputs"].items()
        expected = {f"{key} {index}": value for key, (row,) in outputs for index, value in enumerate(row)}
        assert scores_in(ask(name, *fields)) == close_to(expected, RECORDS[name]["tolerance"])


@pytest.mark.parametrize("is_released", [True, False])
def test_hits(is_released, tmp_path):
    searches = record("search/documents")
    index = FILES / searches["index"] if is_released else tmp_path / "a.index"
    documents = [
        f"document={each['id']}\t{each.get('title', '')}\t{each['text']}" for each in searches["documents"]
    ]
    for example in searches["examples"]:
        mode = ["hybrid", "vectors", "keywords"].index(example["mode"])
        fields = [
            f"index={index}",
            f"text={example['text']}",
            f"mode={mode}",
            *documents * (not index.exists()),
        ]
        fields += [f"reranker={FILES / searches['reranker']}"] * example["rerank"]
        lines = run_program("api_ask", FILES / searches["model"], example["top_k"], *fields).splitlines()
        expected = [
            ["{id}|{title}|{text}|{start}|{end}".format(**hit), hit["score"]]
            for hit in example["answer"]["hits"]
        ]
        assert list(map(list, scores_in(lines).items())) == close_to(expected, searches["tolerance"])
