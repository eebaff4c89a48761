"""The habits that every command shares."""

import json
import re
import select
import subprocess

import pytest
from support.cli import BINARY, json_lines, textlite
from support.tiny_tasks import tiny as tiny


@pytest.fixture
def classifier(tiny):
    return tiny("text-classification")


def test_every_help_opens_with_an_example():
    overview = textlite("--help").stdout
    commands = re.findall(r"^  (\w+) {2,}\w", overview, re.MULTILINE)
    assert overview.startswith("Example") and {"export", "run", "eval"} <= set(commands)
    for command in commands:
        assert re.match(rf"Examples?:\n  .*textlite {command} ", textlite(command, "--help").stdout)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "a command is needed"),
        (["rum"], "no command 'rum'"),
        (["run"], "MODEL is required"),
        (["run", "m.tflite"], "nothing to run on"),
        (["run", "m.tflite", "text", "--jsno"], "no flag '--jsno'"),
        (["run", "m.tflite", "text", "--input", "rows.csv"], "only one of"),
        (["run", "m.tflite", "text", "--top-k", "few"], "'few' is not a whole number"),
        (["run", "m.tflite", "text", "--top-k", "-1"], "-1 is not between"),
        (["export", "tflite", "-m", "./absent", "out"], "leave out the word 'tflite'"),
        (["export", "-m", "./absent", "out", "--threads", "300"], "cannot use 300 threads"),
        (["run", "m.tflite", "text", "--threads", "0"], "--threads: 0 is not between"),
        (["run", "m.tflite", "text", "--pair", "--json"], "--pair"),
        (["run", "m.tflite", "text", "--tokenizer", "fast"], "not one of exact, mediapipe"),
        (["eval", "m.tflite", "a.csv", "b.csv"], "unexpected argument 'b.csv'"),
        (["export", "-m", "m", "m.tflite", "--trust-remote-code"], "--trust-remote-code: textlite never"),
        (["compare", "a.tflite", "b.tflite", "--data", "a.csv", "--html", "c.tflite"], "over c.tflite"),
    ],
)
def test_wrong_usage_has_status_2(arguments, message):
    process = textlite(*arguments, status=2)
    assert message in process.stderr and process.stdout == ""


def test_a_flag_may_be_spelt_in_any_way(classifier):
    for flag in (["--top-k", 1], ["--top_k", 1], ["--top_k=1"]):
        assert len(json_lines("run", classifier, "good", *flag)[0]["labels"]) == 1


def test_a_source_given_as_a_text_is_an_error(classifier):
    for command in (["run", classifier], ["tokenize", classifier], ["langid"]):
        for text in ("-", __file__, "misspelt.csv"):
            assert "--input" in textlite(*command, text, status=2).stderr
        assert json_lines(*command, f"{__file__} ")


def test_a_text_is_taken_as_typed(classifier, tmp_path):
    texts = ["- a point", "-5", "[a, b]", "[]", "", "--not a flag", "a=b", "++", "{}", '"a"']
    (tmp_path / "texts.jsonl").write_text("".join(f'{{"text": {json.dumps(text)}}}\n' for text in texts))
    from_file = json_lines("run", classifier, "--input", tmp_path / "texts.jsonl")
    assert len(from_file) == len(texts)
    assert json_lines("run", classifier, *texts) == from_file
    assert json.loads(textlite("run", "--json", classifier, "--", "--help").stdout)["labels"]


def test_control_characters_do_not_reach_the_terminal(classifier):
    hostile = "a\x1b[2J\x07\x9b\u202eb"
    table = textlite("run", classifier, hostile, "good").stdout
    message = textlite("run", f"{hostile}.tflite", "good", status=1).stderr
    for output in (table, message):
        assert r"a\u001b[2J\u0007\u009b\u202eb" in output


def test_a_full_disk_is_an_error(classifier):
    with open("/dev/full", "w") as full:
        process = subprocess.run(
            [BINARY, "run", classifier, "good"], stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert process.returncode == 1 and "No space left" in process.stderr


def test_a_closed_pipe_ends_the_command_quietly(classifier, tmp_path):
    (tmp_path / "texts.txt").write_text("a good film\n" * 20_000)
    command = [BINARY, "run", classifier, "--input", tmp_path / "texts.txt", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_each_line_from_a_pipe_is_answered_before_the_next_arrives(classifier):
    texts = ["a good film", "it was bad", "not very good"]
    command = [BINARY, "run", classifier, "--input", "-", "--json"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        for text, expected in zip(texts, json_lines("run", classifier, *texts), strict=True):
            print(text, file=process.stdin, flush=True)
            assert select.select([process.stdout], [], [], 60)[0], f"no answer to '{text}'"
            assert json.loads(process.stdout.readline()) == expected
    assert process.returncode == 0
