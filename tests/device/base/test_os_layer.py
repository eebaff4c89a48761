"""A port to another system has only src/device/base/os to write."""

import re

from support.cli import ROOT

SYSTEM_HEADER = r"#include <(sys/.*|(unistd|fcntl|pthread|sched|dlfcn|windows)\.h|csignal|filesystem)>"


def test_only_the_os_layer_includes_system_headers():
    shipped = [path for part in ["device", "c_api"] for path in (ROOT / "src" / part).rglob("*.[ch]*")]
    callers = [path for path in shipped if re.search(SYSTEM_HEADER, path.read_text())]
    layer = ROOT / "src" / "device" / "base" / "os"
    assert {path.parent for path in callers} == {layer, layer / "windows"}


def sources_with(pattern):
    found = [path for path in (ROOT / "src").rglob("*.[ch]*") if re.search(pattern, path.read_text())]
    assert found
    return [str(path.relative_to(ROOT / "src")) for path in found]


def test_the_tools_open_files_only_through_their_os_folders():
    """On Windows these would misread a path that is long, or not ASCII."""
    callers = sources_with(SYSTEM_HEADER + r"|#include <fstream>|\bfopen\(")
    assert [path for path in callers if "/os/" not in path] == []


def test_gnu_extensions_stay_where_msvc_does_not_see_them():
    behind_an_if = (
        "device/kernels/isa/",
        "device/kernels/vector/",
        "device/kernels/kernel_table.h",
        "device/base/",
        "tools/tune/isa/",
    )
    users = sources_with(r"__builtin_|__attribute__|\[\[gnu::|__int128|\bssize_t")
    assert [path for path in users if not path.startswith(behind_an_if) and "/os/" not in path] == []
