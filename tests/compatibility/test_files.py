"""Files that a release wrote still open, whole, and give the oracles' answers: see CONTRIBUTING.md."""

import hashlib
import json
import platform
from pathlib import Path

import pytest
from support.cli import json_lines
from support.closeness import close_to

FILES = Path(__file__).with_name("files")
RECORDS = {path.stem: json.loads(path.read_text()) for path in sorted(FILES.glob("*.json"))}
HAS_AVX2 = platform.machine() == "x86_64" and "avx2" in Path("/proc/cpuinfo").read_text()
SETTINGS = [
    pytest.param({}, id="default"),
    pytest.param({"TEXTLITE_FUSE": "0"}, id="unfused", marks=pytest.mark.unsanitized),
    *(
        pytest.param({"TEXTLITE_ISA": isa}, id=isa, marks=pytest.mark.unsanitized)
        for isa in ["scalar", *["avx2"] * HAS_AVX2]
    ),
]
COMMANDS = {"language-identification": ["langid", "--model"], "annotation": ["annotate"]}


def flags_of(example):
    flags = [f"--{name}={example[name]}" for name in ["pair", "context", "template"] if name in example]
    flags += ["--prompt", example["prompt"]] if "prompt" in example else []
    flags += [f"--choice={choice}" for choice in example.get("choices", [])]
    flags += ["--multi-label"] * example.get("multi_label", False) + ["--explain"] * (
        "evidence" in example["answer"]
    )
    flags += ["--spans"] * ("spans" in example["answer"])
    return (*flags, *(["--top-k", len(example["answer"]["labels"])] if "labels" in example["answer"] else []))


def answers(command, examples, **options):
    """Pairs of the expected answer and ours. Examples that take the same flags share a process."""
    groups = {}
    for example in examples:
        groups.setdefault(flags_of(example), []).append(example)
    for flags, group in groups.items():
        inputs = [each["text"] if "text" in each else f"--image={FILES / each['image']}" for each in group]
        lines = json_lines(*command, *inputs, *flags, "--threads", 1, **options)
        yield from zip((example["answer"] for example in group), lines, strict=True)


def known_part(found, expected):
    """Without the fields that the expected answer lacks, such as those of a later version."""
    if isinstance(expected, dict):
        return {key: known_part(found[key], expected[key]) for key in expected if key in found}
    if isinstance(expected, list):
        return [known_part(*pair) for pair in zip(found, expected, strict=True)]
    return found


def by_label(answer):
    """Scores that are nearer than the tolerance may change places."""
    if "labels" not in answer:
        return answer
    scores = [entry["score"] for entry in answer["labels"]]
    assert scores == sorted(scores, reverse=True)
    return {**answer, "labels": sorted(answer["labels"], key=lambda entry: entry["label"])}


def assert_same(expected, found, tolerance):
    assert found.get("truncated") == expected.get("truncated")
    assert known_part(by_label(found), by_label(expected)) == close_to(by_label(expected), tolerance)


def test_no_file_has_changed():
    listed = dict(line.split()[::-1] for line in (FILES / "SHA256SUMS").read_text().splitlines())
    paths = [path for path in FILES.rglob("*") if path.is_file() and path.name != "SHA256SUMS"]
    assert {
        str(path.relative_to(FILES)): hashlib.sha256(path.read_bytes()).hexdigest() for path in paths
    } == listed


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("name", RECORDS)
def test_answers(name, settings):
    record = RECORDS[name]
    command = [*COMMANDS.get(record["task"], ["run"]), FILES / record["model"]]
    for expected, found in answers(command, record["examples"], env=settings):
        assert_same(expected, found, record["tolerance"])


@pytest.mark.parametrize("name", [name for name, record in RECORDS.items() if "tokens" in record])
def test_tokens(name):
    for expected, found in answers(["tokenize", FILES / RECORDS[name]["model"]], RECORDS[name]["tokens"]):
        assert_same(expected, found, 0)


@pytest.mark.parametrize("name", [name for name, record in RECORDS.items() if "tensors" in record])
def test_tensors(name):
    record = RECORDS[name]
    for example in record["tensors"]:
        (found,) = json_lines(
            "run", FILES / record["model"], "--tensors", "-", stdin=json.dumps(example["inputs"])
        )
        assert_same(example["answer"], found, record["tolerance"])


@pytest.mark.parametrize("name", [name for name, record in RECORDS.items() if "labels" in record])
def test_task_and_labels(name):
    record = RECORDS[name]
    (report,) = json_lines("inspect", FILES / record["model"])
    assert (report["task"], report["labels"]) == (record["task"], record["labels"])
