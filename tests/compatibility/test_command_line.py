"""The commands, flags and JSON fields that the manual shows keep working: see CONTRIBUTING.md.

Each command runs in a copy of `files`, and its first JSON line must hold what is given here: these values, or
values of these types. A list of one form stands for a list that is not empty, all of whose entries fit.
"""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
from compatibility.released_commands import COMMANDS, FAILURES
from support.checkpoints import TOKENS, write_checkpoint, write_sentence_model
from support.cli import textlite
from support.corpora import language_rows, tickets, write_csv, write_word_lists
from support.data import shared
from support.exports import export
from support.hub import put_in_cache
from support.library_cases import write_adapter
from support.quantized import sentences, write_json_lines, write_texts
from support.small_graphs import bag_of_tokens

pytestmark = pytest.mark.unsanitized


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    place = shutil.copytree(Path(__file__).with_name("files"), tmp_path_factory.mktemp("commands") / "files")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HUB_OFFLINE", "1")
        write_data(place)
        write_models(place)
        yield place


def write_models(place):
    export(write_checkpoint(place / "bert"), place / "float.tflite")
    write_adapter(place / "adapter", "plain")
    (place / "four.txt").write_text("a\nb\nc\nd\n")
    write_checkpoint(place / "chooser", task="multiple-choice")
    write_checkpoint(place / "resnet", "resnet", "image-classification")
    put_in_cache(place / "cache", "owner/bert", place / "bert")
    put_in_cache(place / "cache", "owner/sentences", write_sentence_model(place / "sentences"))
    export("owner/bert", place / "named.tflite", "--cache-dir", place / "cache")
    integers = ["--quantize", "int8", "--inputs-type", "uint8", "--num-calibration-samples", 4]
    export(
        place / "resnet",
        place / "bytes.tflite",
        *integers,
        "--calibration-dataset",
        place / "named.csv",
        "--text-column",
        "c",
    )
    bag_of_tokens(place / "one_input.tflite", names=["ids"], rows=96)
    bag_of_tokens(place / "three_inputs.tflite", names=["i", "s", "m"], rows=96)
    textlite("metadata", place / "described_sentencepiece.tflite", "--extract", place / "packed")


def write_data(place):
    texts, classes = sentences(40), ["bad", "fair", "good"]
    labelled = [(text, classes[row % 3]) for row, text in enumerate(texts)]
    write_texts(place / "texts.txt", texts)
    write_csv(place / "labelled.csv", labelled)
    write_csv(place / "tickets.csv", [*tickets(24), *((text, "login") for text, _ in tickets(6, seed=1))])
    write_csv(place / "languages.csv", language_rows()[:40])
    write_word_lists(place / "lists")
    weights = [(code, 1) for code in ["en", "fr", "ru", "ja", "de"]]
    write_csv(place / "priors.csv", weights, ("language", "weight"))
    pairs = [(text, texts[0], row) for row, text in enumerate(texts)]
    write_csv(place / "pairs.csv", pairs, ("sentence1", "sentence2", "score"))
    odd_rows = "".join(f"{label},café {text},it is\n" for text, label in labelled)
    (place / "odd.csv").write_text(odd_rows, encoding="latin-1")
    write_csv(place / "several.csv", [(text, f"{label}+good") for text, label in labelled])
    write_csv(place / "named.csv", [(text, "it is", "picture.png") for text in texts], ("a", "b", "c"))
    write_texts(place / "tags.conll", ["Ada B-PER", "in O", "Paris B-LOC"])
    question = {"question": "who", "context": "It was Ada", "answers": ["Ada"]}
    write_json_lines(place / "questions.jsonl", [question])
    ids = {"input_ids": [[0, 9, 2]], "attention_mask": [[1, 1, 1]], "token_type_ids": [[0, 0, 0]]}
    write_json_lines(place / "tensors.jsonl", [ids])
    write_texts(place / "vocab.txt", TOKENS)
    write_texts(place / "words.txt", ["<PAD> 0", "<START> 1", "<UNKNOWN> 2", "good 3"])
    write_texts(place / "labels.txt", ["no", "yes"])
    write_texts(place / "sigmoids.txt", ["1,2,0", "1,1,0"])
    (place / "french.txt").write_text("médiocre\nréussi\n", encoding="latin-1")


def check(value, form, where):
    if isinstance(form, dict):
        for key, inner in form.items():
            assert key in value if isinstance(value, dict) else key < len(value), f"{where} lacks {key!r}"
            check(value[key], inner, f"{where}[{key!r}]")
    elif isinstance(form, list) and len(form) == 1:
        assert isinstance(value, list) and value, where
        for entry in value:
            check(entry, form[0], f"{where}[…]")
    elif isinstance(form, type):
        assert isinstance(value, form), where
    else:
        assert value == form, where


@pytest.mark.parametrize("command", COMMANDS, ids=range(len(COMMANDS)))
def test_command(place, command):
    words = shlex.split(command)
    output = textlite(*words, "--json", "--threads=1", cwd=place).stdout
    line = json.loads(output.splitlines()[0 if words[0] != "compare" else -1])
    check(line, COMMANDS[command], command)
    if "output" in line and (place / line["output"]).is_file():
        assert (place / line["output"]).stat().st_size == line["bytes"]


@pytest.mark.parametrize("command", FAILURES, ids=range(len(FAILURES)))
def test_exit_status(place, command):
    status, message = FAILURES[command]
    process = textlite(*shlex.split(command), status=status, cwd=place)
    assert message in process.stderr and not process.stdout


def test_other_files_are_written(place):
    textlite("compare", "fp16.tflite", "int4.tflite", "--data", "texts.txt", "--html", "page.html", cwd=place)
    assert "int4.tflite" in (place / "page.html").read_text()
    assert {path.name for path in (place / "packed").iterdir()} == {
        "metadata.json",
        "labels.txt",
        "pieces.model",
    }
    textlite("export", "-m", "bert", "optimum", cwd=place)
    assert {"model.tflite", "config.json", "tokenizer.json"} <= {
        path.name for path in (place / "optimum").iterdir()
    }


def test_standard_input_gives_a_line_for_each_row(place):
    output = textlite(
        "run", "classifier.tflite", "--input", "-", "--json", stdin="good\nbad\n", cwd=place
    ).stdout
    assert output == textlite("run", "classifier.tflite", "--json", "--", "good", "bad", cwd=place).stdout
    assert len(output.splitlines()) == 2


@pytest.mark.models
def test_dates():
    english = shared("models/android/android15/textclassifier.en.model")
    flags = ["--time-zone", "UTC", "--reference-time", "2019-06-08T13:20", "--json"]
    line = json.loads(textlite("annotate", english, "see you tomorrow at 7:30 am", *flags).stdout)
    times = [{"epoch_ms": 1560065400000, "iso": "2019-06-09T07:30:00+00:00"}]
    check(line, {"entities": [{"granularity": "minute", "times": times}]}, "annotate")


def test_version():
    assert re.fullmatch(r"textlite \d+\.\d+\.\d+\n", textlite("--version").stdout)


def test_every_flag_in_the_help_is_tried_here():
    """A new flag needs a new line in released_commands.py."""
    names = re.findall(r"^  ([a-z]+)  ", textlite("--help").stdout, re.M)
    assert set(names) == {command.split()[0] for command in COMMANDS}
    for name in names:
        commands = " ".join(command for command in [*COMMANDS, *FAILURES] if command.startswith(name))
        used = {*re.findall(r"--[a-z-]+", commands.replace("_", "-")), "--help", "--json", "--threads"}
        listed = re.findall(r"^ +(-\S+)", textlite(name, "-h").stdout, re.M)
        assert {flag for names in listed for flag in re.findall(r"--[a-z-]+", names)} - used == set(), name
