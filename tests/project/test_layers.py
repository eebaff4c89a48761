"""The source folders depend on each other in one direction only."""

import re

from support.cli import ROOT


def test_a_folder_includes_only_from_folders_before_it():
    lists = re.findall(r"set\(\w+_folders ([^)]+)\)", (ROOT / "CMakeLists.txt").read_text())
    order = " ".join(lists).split()
    assert {path.name for path in (ROOT / "src").iterdir() if path.is_dir()} <= set(order)

    backwards = [
        f"{source.relative_to(ROOT)} includes {included}"
        for place, folder in enumerate(order)
        for source in (ROOT / "src" / folder).rglob("*.[ch]*")
        for included in re.findall(r'^#include "(\w+)/', source.read_text(), re.MULTILINE)
        if included in order[place + 1 :]
    ]
    assert backwards == []
