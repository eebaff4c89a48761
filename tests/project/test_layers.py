"""The source folders depend on each other in one direction only."""

import re

import pytest
from support.cli import ROOT

SOURCE = ROOT / "src"
LISTS = re.findall(r"set\(\w+_folders\s([^)]+)\)", (ROOT / "CMakeLists.txt").read_text())
ORDER = " ".join(LISTS).split()


def includes(folder):
    """Each source below the folder, with each header of ours that it includes."""
    found = [
        (str(source.relative_to(ROOT)), header)
        for source in (SOURCE / folder).rglob("*.[chi]*")
        for header in re.findall(r'^#include "(\w+/.+)"', source.read_text(), re.MULTILINE)
    ]
    assert found, folder
    return found


def outside(folder, allowed):
    prefixes = tuple(f"{name}/" for name in allowed)
    return [pair for pair in includes(folder) if not pair[1].startswith(prefixes)]


def test_every_source_is_in_a_listed_folder():
    folders = [SOURCE / folder for folder in ORDER]
    assert [path for path in SOURCE.rglob("*.*") if not any(map(path.is_relative_to, folders))] == []


@pytest.mark.parametrize("folder", ORDER)
def test_a_folder_includes_only_from_folders_before_it(folder):
    assert outside(folder, [*ORDER[: ORDER.index(folder) + 1], "textlite"]) == []


@pytest.mark.parametrize(
    "folder, allowed",
    [
        ("device", ["device"]),
        ("android/runtime", ["device", "android/runtime"]),
        ("c_api", ["device", "android/runtime", "c_api", "textlite"]),
    ],
)
def test_what_ships_in_an_app_includes_none_of_the_tools(folder, allowed):
    assert outside(folder, allowed) == []
