"""The options with which the Makefile divides the tests, and the rule that CI skips none."""

import os
import re
from pathlib import Path

import pytest
from support import data

TESTS = Path(__file__).parent
PYTORCH = {"torch", "transformers", "sentence_transformers", "peft", "setfit"}


def pytest_addoption(parser):
    parser.addoption(
        "--no-real-data", action="store_true", help="fail a test that asks for ../shared or the hub"
    )
    parser.addoption(
        "--pytorch", choices=["yes", "no"], help="only the files that import PyTorch, or the others"
    )
    parser.addoption(
        "--most-cases", type=int, help="of each test, but for those of operators and damaged files"
    )


def pytest_configure(config):
    def refuse(name, *_, **__):
        pytest.fail(f"the test needs {name}, so mark it `models`")

    if config.getoption("--no-real-data"):
        data.shared = data.hub_checkpoint = refuse


def imports_pytorch(path, seen):
    """Anywhere in the file, or in a module of ours that it imports."""
    if path in seen or not path.is_file():
        return False
    seen.add(path)
    for module, names in re.findall(r"^ *(?:from|import) ([\w.]+)(?: import (.*))?", path.read_text(), re.M):
        stem = TESTS.joinpath(*module.split("."))
        ours = [stem, *(stem / name for name in re.findall(r"\w+", names))]
        if module.split(".")[0] in PYTORCH or any(
            imports_pytorch(each.with_suffix(".py"), seen) for each in ours
        ):
            return True
    return False


def pytest_ignore_collect(collection_path, config):
    if collection_path == TESTS / "windows":
        return "TEXTLITE_WINDOWS" not in os.environ or None  # which under-wine sets
    wanted = config.getoption("--pytorch")
    if (
        wanted
        and collection_path.match("test_*.py")
        and imports_pytorch(collection_path, set()) != (wanted == "yes")
    ):
        return True
    return None


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """Keeps cases that are evenly spread over a test's parameters."""
    most = config.getoption("--most-cases")
    if most is None:
        return
    tests = {}
    for item in items:
        tests.setdefault((item.path, item.originalname), []).append(item)
    items.clear()
    for (path, _), cases in tests.items():
        is_whole = len(cases) <= most or {"operators", "fuzz"} & set(path.relative_to(TESTS).parts)
        items += cases if is_whole else [cases[index * len(cases) // most] for index in range(most)]


def fail_a_skip(report):
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"CI expects no skip. {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_a_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_a_skip((yield))
