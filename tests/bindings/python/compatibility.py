"""A program that follows the released manual. What it asks changes only with a step in CHANGELOG.md."""

import dataclasses
import inspect
import json
import pickle
import struct
import tempfile
from pathlib import Path

import numpy as np
import textlite

FILES = Path(__file__).resolve().parents[2] / "compatibility" / "files"
MODELS = """classifier cross_encoder multi_label tagger answerer fill_mask multiple_choice embedder
    embedder_with_prompts image_classifier folder_classifier folder_embedder folder_image_classifier fp16
    int8_dynamic int4 int8 unigram byte_level_bpe ngrams_8_bits words_8_bits head_on_encoder described_regex
    languages android_languages_int8 android_annotator_pruned"""

COLUMNS = "text_column pair_column label_column label_separator no_header encoding threads"
QUANTIZATION = f"""quantize calibration_dataset num_calibration_samples fallback_to_float inputs_type
    outputs_type data max_drop trim_vocabulary {COLUMNS}"""
# Positional arguments in order, and then keywords.
SIGNATURES = {
    textlite.load: ("model", "threads signature tokenizer"),
    textlite.Model.classify: ("self text", "pair prompt top_k threshold"),
    textlite.Model.embed: ("self text", "prompt"),
    textlite.Model.similarity: ("self text pair", "prompt"),
    textlite.Model.tag: ("self text", "threshold"),
    textlite.Model.answer: ("self question context", "always_answer"),
    textlite.Model.fill_mask: ("self text", "top_k threshold"),
    textlite.Model.choose: ("self text choices", ""),
    textlite.Model.classify_image: ("self image", "top_k threshold"),
    textlite.Model.embed_image: ("self image", ""),
    textlite.Model.tokenize: ("self text", "pair"),
    textlite.Model.run: ("self inputs", ""),
    textlite.Annotator: ("model", "locales time_zone no_rules threads"),
    textlite.Annotator.annotate: ("self text", "reference_time"),
    textlite.Annotator.select: ("self text start end", "reference_time"),
    textlite.Annotator.classify: ("self text start end", "reference_time"),
    textlite.langid: ("text", "languages top_k model threads"),
    textlite.tokenize: ("model text", "pair sequence_length tokenizer"),
    textlite.export: (
        "model output",
        f"""task revision cache_dir sequence_length batch_size num_choices pad_token_id width height
        num_channels atol {QUANTIZATION}""",
    ),
    textlite.quantize: ("model output", f"bits prune {QUANTIZATION}"),
    textlite.train: (
        "data output",
        f"target max_size quantize encoder revision cache_dir task seed {COLUMNS}",
    ),
    textlite.evaluate: ("model data", f"prompt tokenizer signature {COLUMNS}"),
    textlite.compare: ("models data", f"html {COLUMNS}"),
    textlite.inspect: ("model", ""),
    textlite.metadata: (
        "model output",
        """labels regex vocab bert_vocab sentencepiece ids_name mask_name segment_name mean std
        score_calibration score_transform default_score score_threshold output_name task name description
        model_version author license min_parser_version pack encoding extract""",
    ),
}
FIELDS = {
    textlite.Label: "label score index",
    textlite.Labels: "labels truncated more",
    textlite.Entity: "label text start end score",
    textlite.Annotation: "label text start end score priority granularity times",
    textlite.Answer: "text start end score truncated",
    textlite.Tokens: "ids tokens offsets type_ids truncated",
    textlite.TensorInfo: "name type shape scale zero_point",
    textlite.WrittenModel: "path size report",
    textlite.Evaluation: "metric value rows report",
    textlite.Comparison: "path size agreement drop report",
    textlite.Inspection: "task size runs_on report",
    textlite.Metadata: "model json",
}


def check_names():
    for function, (positional, keywords) in SIGNATURES.items():
        signature = inspect.signature(function)
        assert list(signature.parameters)[: len(positional.split())] == positional.split(), function
        signature.bind(*positional.split())
        signature.bind(*positional.split(), **dict.fromkeys(keywords.split()))
    for kind, names in FIELDS.items():
        assert [field.name for field in dataclasses.fields(kind)][: len(names.split())] == names.split(), kind
    for name in ["Input", "Damaged", "Unsupported", "TooLarge", "Io", "CheckFailed"]:
        assert issubclass(getattr(textlite, f"{name}Error"), textlite.Error)
    assert issubclass(textlite.InputError, ValueError) and issubclass(textlite.IoError, OSError)
    assert issubclass(textlite.TextliteWarning, UserWarning) and textlite.__version__


def check_close(found, expected, tolerance):
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)


def check_labels(found, answer, tolerance):
    assert found.truncated == answer.get("truncated", False)
    assert found[0].score == max(each.score for each in found)
    scores = {each.label: each.score for each in found}
    expected = answer["labels"]
    check_close([scores[each["label"]] for each in expected], [each["score"] for each in expected], tolerance)


def check_entities(found, answer, tolerance):
    for entity, expected in zip(found, answer["entities"], strict=True):
        assert all(getattr(entity, key) == expected[key] for key in ["label", "text", "start", "end"])
        check_close(entity.score, expected["score"], tolerance)


def check_example(model, example, tolerance):
    text, answer = example.get("text"), example["answer"]
    if "image" in example:
        check_labels(model.classify_image(FILES / example["image"], top_k=0), answer, tolerance)
    elif "similarity" in answer:
        found = model.similarity(text, example["pair"], prompt=example.get("prompt"))
        check_close(found, answer["similarity"], tolerance)
    elif "embedding" in answer:
        check_close(model.embed([text], prompt=example.get("prompt")), [answer["embedding"]], tolerance)
    elif "entities" in answer:
        check_entities(model.tag(text), answer, tolerance)
    elif "context" in example:
        found = model.answer(text, example["context"])
        assert (found.text, found.start, found.end) == (answer["answer"], answer["start"], answer["end"])
        check_close(found.score, answer["score"], tolerance)
    elif "choices" in example:
        check_labels(model.choose(text, example["choices"]), answer, tolerance)
    elif model.task == "fill-mask":
        check_labels(model.fill_mask(text, top_k=10), answer, tolerance)
    else:
        check_labels(model.classify(text, pair=example.get("pair"), top_k=0), answer, tolerance)


def check_model(model, record):
    assert model.task == record["task"] and list(model.labels) == record.get("labels", list(model.labels))
    for example in record["examples"]:
        check_example(model, example, record["tolerance"])
    for example in record.get("tokens", []):
        found, expected = model.tokenize(example["text"], pair=example.get("pair")), example["answer"]
        assert (found.ids, found.tokens) == (expected["ids"], expected["tokens"])
        assert found == textlite.tokenize(FILES / record["model"], example["text"], pair=example.get("pair"))
    for example in record.get("tensors", []):
        assert {each.name for each in model.inputs} == set(example["inputs"])
        outputs = model.run(example["inputs"])
        for each in model.outputs:
            check_close(outputs[each.name], example["answer"]["outputs"][each.name], record["tolerance"])


def check_record(record):
    path = FILES / record["model"]
    if record["task"] == "annotation":
        for example in record["examples"]:
            check_entities(
                textlite.Annotator(path).annotate(example["text"]), example["answer"], record["tolerance"]
            )
    elif record["task"] == "language-identification":
        for example in record["examples"]:
            check_labels(textlite.langid(example["text"], model=path), example["answer"], record["tolerance"])
    else:
        check_model(textlite.load(path, threads=1), record)


def record_of(name):
    return json.loads((FILES / f"{name}.json").read_text(encoding="utf-8"))


def check_old_pickle():
    """What the first release wrote for a model, in pickle's opcodes."""
    content = (FILES / "classifier.tflite").read_bytes()
    options = b"Voptions\n}(Vthreads\nNVsignature\nNVtokenizer\nNu"
    state = b"}(Vversion\nK\x01Vmodel\nB" + struct.pack("<I", len(content)) + content + options + b"u"
    check_model(pickle.loads(b"\x80\x03ctextlite\nModel\n)\x81" + state + b"b."), record_of("classifier"))


def check_jobs(folder):
    data = folder / "data.csv"
    rows = [f"{word} film number {i},{word}" for i in range(20) for word in ["good", "bad"]]
    data.write_text("\n".join(["text,label", *rows]))
    trained = textlite.train(data, folder / "trained.tflite", seed=1, threads=1)
    assert trained.size == trained.path.stat().st_size and trained.report["rows"] == 40
    score = textlite.evaluate(trained.path, data)
    assert (score.metric, score.value, score.rows) == ("accuracy", 1, 40)

    original = FILES / "classifier.tflite"
    half = textlite.quantize(original, folder / "half.tflite", quantize="fp16")
    assert [each.agreement for each in textlite.compare([original, half.path], data)] == [1, 1]
    facts = textlite.inspect(half.path)
    assert (facts.task, facts.size, facts.runs_on["litert"]) == ("text-classification", half.size, True)
    described = textlite.metadata(original.read_bytes(), labels=["a", "b", "c"], author="Ada")
    assert json.loads(described.json)["author"] == "Ada"
    assert textlite.load(described.model).labels == ("a", "b", "c")


def main():
    check_names()
    for name in MODELS.split():
        check_record(record_of(name))
    check_old_pickle()
    assert textlite.langid("Bonjour tout le monde, comment allez-vous ?")[0].label == "fr"
    assert textlite.langid("Bonjour " * 300).truncated
    answerer = textlite.load(FILES / "answerer.tflite")
    assert [answerer.answer("who", "", always_answer=always).score for always in (False, True)] == [1, 0]
    with tempfile.TemporaryDirectory() as folder:
        check_jobs(Path(folder))
    print("compatible")


if __name__ == "__main__":
    main()
