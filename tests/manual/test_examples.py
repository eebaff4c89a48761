"""Runs the manual's examples, taken from the pages themselves. CONTRIBUTING.md has the rules."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from manual import stand_ins
from support.cli import BINARY, ROOT
from support.data import hub_checkpoint
from support.markdown import PAGES, blocks
from support.mediapipe_tasks import without_network

pytestmark = pytest.mark.unsanitized

SHELL, DATA = ["sh", "console"], ["text", "json"]


def examples(page, languages):
    return [block for block in blocks(page) if block.language in languages and not block.note]


def commands_of(block):
    """Pairs of a script and the lines that the page shows as its output."""
    if block.language == "sh":
        return [(block.code, [])]
    steps = re.findall(r"(?m)^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block.code)
    assert steps, f"{block.place} has no line that starts with $"
    return [(script, [line for line in shown.splitlines() if line.strip(" …")]) for script, shown in steps]


def run(command, block, place, cache):
    settings = {
        "PATH": f"{BINARY.parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(BINARY.parent / "python"),
        "HF_HUB_CACHE": str(cache),
        "HF_HUB_OFFLINE": "1",
    }
    process = subprocess.run(
        command,
        cwd=place,
        env=os.environ | settings,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, f"{block.place}\n{process.stderr}"
    return process.stdout


def run_shell(block, place, cache):
    """Pairs of the lines that are shown and those that were printed."""
    return [
        (shown, run(["bash", "-e", "-o", "pipefail", "-c", script], block, place, cache).splitlines())
        for script, shown in commands_of(block)
    ]


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    files, cache = tmp_path_factory.mktemp("files"), tmp_path_factory.mktemp("cache")
    stand_ins.write_hub_cache(cache, tmp_path_factory.mktemp("checkpoints"))
    stand_ins.write_models(files)
    stand_ins.write_bare_models(files)
    stand_ins.write_data(files)
    return files, cache


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page, [*SHELL, "python"])])
def test_on_stand_ins(page, prepared, tmp_path):
    files, cache = prepared
    place = shutil.copytree(files, tmp_path / "files")
    for block in examples(page, SHELL):
        run_shell(block, place, cache)
    if program := examples(page, ["python"]):
        script = "\n".join(block.code for block in program)
        isolation = without_network() if "mediapipe" in script else []
        run([*isolation, sys.executable, "-c", script], program[0], place, cache)


@pytest.mark.models
def test_the_real_model_prints_what_is_shown(tmp_path):
    cache = hub_checkpoint(stand_ins.SST2).parents[2]
    stand_ins.write_data(tmp_path)
    others = [block for page in PAGES if page != "README.md" for block in examples(page, ["console"])]
    compared = 0
    for block in examples("README.md", SHELL) + others:
        for shown, printed in run_shell(block, tmp_path, cache):
            assert [line for line in printed if line in shown] == shown, block.place
            compared += len(shown)
    assert compared


@pytest.mark.parametrize("page", PAGES)
def test_every_example_is_run_or_says_why_not(page):
    assert (ROOT / page).read_text().count("```") == 2 * len(blocks(page))
    for block in blocks(page):
        if block.note is None:
            assert block.language in [*SHELL, "python", *DATA], f"{block.place}: see CONTRIBUTING.md"
        elif test := re.fullmatch(r"run by (tests/\S+)", block.note):
            assert (ROOT / test[1]).is_file(), block.place
        else:
            assert re.fullmatch(r"not run: \w.*", block.note), block.place
