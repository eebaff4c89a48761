"""A type's name leads to one place, whatever the namespace."""

import re
from collections import defaultdict

from support.cli import ROOT

# clang-format indents a nested type, whose name includes its class's.
DEFINITION = re.compile(
    r"^(?:struct|class|union|enum(?: class)?) (?:alignas\(\w+\) )?(\w+)(?: final)?(?:\s+: [^;{]+)? \{",
    re.MULTILINE,
)


def test_no_two_types_share_a_name():
    places = defaultdict(list)
    for path in sorted((ROOT / "src").rglob("*")):
        if path.suffix in (".h", ".cpp"):
            for name in DEFINITION.findall(path.read_text()):
                places[name].append(str(path.relative_to(ROOT)))
    assert {"Graph", "OpCode", "FusionEditor"} <= places.keys()
    assert {name: paths for name, paths in places.items() if len(paths) > 1} == {}
