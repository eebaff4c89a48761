"""A port to another system has only src/device/base/os to write."""

import re

from support.cli import ROOT

SYSTEM_HEADER = r"#include <(sys/.*|(unistd|fcntl|pthread|sched|dlfcn|windows)\.h|csignal|filesystem)>"


def test_only_the_os_layer_includes_system_headers():
    shipped = [path for part in ["device", "c_api"] for path in (ROOT / "src" / part).rglob("*.[ch]*")]
    callers = [path for path in shipped if re.search(SYSTEM_HEADER, path.read_text())]
    assert {path.parent for path in callers} == {ROOT / "src" / "device" / "base" / "os"}
