"""The commands as functions: they write and report what the command line does."""

import inspect
import json
import logging
import os
import re
import warnings

import numpy as np
import pytest
import textlite
from support import checkpoints, cli
from support.checkpoint_cases import CASES
from support.corpora import tickets, write_csv
from support.library_cases import write_adapter
from support.metadata import packed_files
from support.python_package import FILES, finish, start_python
from support.small_graphs import bag_of_tokens

pytestmark = pytest.mark.unsanitized

CLASSIFIER = FILES / "classifier.tflite"
COMMANDS = {name: getattr(textlite, name) for name in ["export", "quantize", "train", "compare", "metadata"]}
COMMANDS["eval"] = textlite.evaluate


@pytest.fixture
def data(tmp_path):
    rows = [(text, ["bad", "fair", "good"][row % 3]) for row, (text, _) in enumerate(tickets(40))]
    return write_csv(tmp_path / "data.csv", rows, header=("body", "verdict"))


@pytest.fixture
def checkpoint(tmp_path):
    return checkpoints.write_checkpoint(tmp_path / "checkpoint")


def flags_of(keywords):
    return [f"--{name}" if value is True else f"--{name}={value}" for name, value in keywords.items()]


def keywords_of(function):
    return [
        each.name
        for each in inspect.signature(function).parameters.values()
        if each.kind == each.KEYWORD_ONLY
    ]


def without_times(report):
    return {key: value for key, value in report.items() if not key.endswith(("seconds", "_ms"))}


def assert_writes_as_the_command(command, inputs, output, **keywords):
    written = COMMANDS[command](*inputs, output, **keywords)
    content = written.path.read_bytes()
    written.path.unlink()
    arguments = ["-m", *inputs] if command == "export" else inputs
    (report,) = cli.json_lines(command, *arguments, output, *flags_of(keywords))
    assert without_times(written.report) == without_times(report)
    assert written.path.read_bytes() == content and written.size == len(content)


@pytest.mark.parametrize("command", [*COMMANDS, "index"])
def test_each_flag_is_a_keyword(command):
    function = COMMANDS.get(command, textlite.index)
    flags = re.findall(r"^  (?:-\w,)?--([a-z-]+)", cli.textlite(command, "--help").stdout, re.MULTILINE)
    names = set(inspect.signature(function).parameters)
    assert (
        set(keywords_of(function)) <= {flag.replace("-", "_") for flag in flags} <= names | {"help", "json"}
    )


@pytest.mark.parametrize("command", COMMANDS)
def test_each_keyword_is_read_and_its_type_checked(command, tmp_path):
    arguments = [[CLASSIFIER] * 2 if command == "compare" else CLASSIFIER, tmp_path / "absent"]
    for name in keywords_of(COMMANDS[command]):
        with pytest.raises(TypeError, match=f"^{name} must be"):
            COMMANDS[command](*arguments, **{name: object()})


def test_an_export_gives_pytorchs_outputs(checkpoint, tmp_path):
    written = textlite.export(checkpoint, tmp_path / "folder")
    case = CASES["bert+text-classification"]
    ids, types = checkpoints.token_row(case.lengths[0])
    feeds = {"input_ids": [ids], "attention_mask": [np.ones_like(ids)], "token_type_ids": [types]}
    assert written.path == tmp_path / "folder" / "model.tflite"
    logits = textlite.load(tmp_path / "folder").run(feeds)["logits"]
    np.testing.assert_allclose(
        logits.ravel(), checkpoints.pytorch_outputs(case, 0)["logits"].ravel(), atol=1e-4
    )


def test_an_adapter_takes_its_base_and_a_list_of_labels(checkpoint, tmp_path):
    write_adapter(tmp_path / "adapter", "plain")
    names = ["a", "b", "ç", "d"]
    written = textlite.export(tmp_path / "adapter", tmp_path / "out.tflite", base=checkpoint, labels=names)
    assert cli.json_lines("inspect", written.path)[0]["labels"] == names


@pytest.mark.filterwarnings("ignore::textlite.TextliteWarning")
def test_the_writing_commands(checkpoint, data, tmp_path):
    output, columns = tmp_path / "out.tflite", {"text_column": "body", "label_column": 2}
    assert_writes_as_the_command(
        "export", [checkpoint], output, quantize="int8-dynamic", sequence_length=24, batch_size=2
    )
    calibration = {"calibration_dataset": data, "num_calibration_samples": 33, "fallback_to_float": True}
    assert_writes_as_the_command("quantize", [CLASSIFIER], output, quantize="int8", **calibration, **columns)
    assert_writes_as_the_command(
        "quantize", [FILES / "android_annotator_3_bits.model"], output, bits=2, prune=0.5
    )
    assert_writes_as_the_command("train", [data], output, target="litert", max_size="50kB", seed=3, **columns)


def test_the_reading_commands(data, tmp_path):
    columns = {"text_column": "body", "label_column": "verdict"}
    (score,) = cli.json_lines("eval", CLASSIFIER, data, *flags_of(columns))
    for model in [CLASSIFIER, CLASSIFIER.read_bytes(), textlite.load(CLASSIFIER)]:
        assert textlite.evaluate(model, data, **columns).report == score

    models = [CLASSIFIER, textlite.quantize(CLASSIFIER, tmp_path / "half.tflite", quantize="fp16").path]
    compared = textlite.compare(models, data, html=tmp_path / "page.html", **columns)
    expected = cli.json_lines("compare", *models, "--data", data, *flags_of(columns))
    assert [without_times(each.report) for each in compared] == [without_times(each) for each in expected]
    assert "half.tflite" in (tmp_path / "page.html").read_text()
    with pytest.raises(TypeError, match="a list of paths"):
        textlite.compare(str(CLASSIFIER), data)

    for path in [CLASSIFIER, FILES / "folder_classifier", FILES / "android_languages_int8.model"]:
        assert [textlite.inspect(path).report] == cli.json_lines("inspect", path)


def test_metadata_takes_and_gives_bytes(tmp_path):
    bare = bag_of_tokens(tmp_path / "bare.tflite", rows=96)
    vocabulary, labels, output = tmp_path / "vocab.txt", tmp_path / "labels.txt", tmp_path / "app.tflite"
    vocabulary.write_text("\n".join(checkpoints.TOKENS))
    labels.write_text("no\nyes\n")
    (expected,) = cli.json_lines("metadata", bare, output, "--labels", labels, "--bert-vocab", vocabulary)
    for source, names in [(bare, labels), (bytearray(bare.read_bytes()), ["no", "yes"])]:
        described = textlite.metadata(source, labels=names, bert_vocab=vocabulary)
        assert described.model == output.read_bytes() and json.loads(described.json) == expected
    assert textlite.metadata(described.model) == described

    textlite.metadata(output, output, labels={"en": labels, "fr": ("non", "oui")}, extract=tmp_path / "files")
    assert packed_files(output)["labels_fr.txt"].split() == [b"non", b"oui"]
    assert (tmp_path / "files" / "labels_en.txt").read_text().split() == ["no", "yes"]
    for wrong in [["one"], ["no", "two\nlines"]]:
        with pytest.raises(textlite.InputError):
            textlite.metadata(output, labels=wrong)


def test_messages_name_keywords(checkpoint, data, tmp_path):
    with pytest.raises(textlite.InputError, match="`max_drop` below 10 needs `data`"):
        textlite.export(checkpoint, tmp_path / "out.tflite", max_drop=1)
    with pytest.raises(textlite.InputError, match="`batch_size`: 0 is not between 1 and"):
        textlite.export(checkpoint, tmp_path / "out.tflite", batch_size=0)
    with pytest.raises(textlite.CheckFailedError, match="larger `atol`"):
        textlite.export(checkpoint, tmp_path / "out.tflite", quantize="fp16", atol=0)
    assert not (tmp_path / "out.tflite").exists()


def test_warnings_are_pythons_and_notes_are_logged(checkpoint, data, tmp_path, caplog):
    output = tmp_path / "out.tflite"
    with (
        warnings.catch_warnings(),
        pytest.raises(textlite.TextliteWarning, match="not used without `quantize`"),
    ):
        warnings.simplefilter("error")
        textlite.export(checkpoint, output, calibration_dataset=data)
    assert not output.exists()
    with caplog.at_level(logging.INFO, "textlite"):
        textlite.quantize(FILES / "android_languages_int8.model", output, quantize="fp16")
    assert "to measure the agreement" in caplog.text


def test_a_path_need_not_be_utf8(tmp_path):
    output = tmp_path / os.fsdecode(b"caf\xe9.tflite")
    assert textlite.quantize(CLASSIFIER, output, quantize="fp16").path == output
    assert textlite.load(output).labels == ("bad", "fair", "good")


def test_no_command_writes_over_its_input(checkpoint, data, tmp_path):
    before, link = data.read_bytes(), tmp_path / "link.tflite"
    link.symlink_to(data)
    for arguments in [
        ["quantize", CLASSIFIER, data, "--quantize", "int8", "--calibration-dataset", data],
        ["quantize", CLASSIFIER, link, "--quantize", "fp16", "--data", data],
        ["quantize", CLASSIFIER, data, "--trim-vocabulary", data],
        ["quantize", FILES / "android_languages_int8.model", data, "--quantize", "fp16", "--data", data],
        ["export", "-m", checkpoint, link, "--quantize", "fp16", "--data", data],
        ["train", data, link],
        ["metadata", CLASSIFIER, data, "--labels", data],
        ["metadata", CLASSIFIER, link, "--pack", data],
        ["compare", CLASSIFIER, CLASSIFIER, "--data", link, "--html", data],
    ]:
        assert "is one of the inputs" in cli.textlite(*arguments, status=2).stderr
    assert data.read_bytes() == before


def test_the_package_holds_the_command():
    arguments = ["run", CLASSIFIER, "a good film", "--json"]
    assert finish(start_python("-m", "textlite", *arguments)) == cli.textlite(*arguments).stdout
    finish(start_python("-m", "textlite", "run"), status=2)
    assert cli.textlite("--version").stdout == f"textlite {textlite.__version__}\n"
