"""Compiles the command's own sources for macOS with Zig, as a build folder compiles them for Linux.

Other libraries' headers are this machine's, so nothing is linked. usage: compile_for_macos.py BUILD ZIG JOBS
"""

import json
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

FOLDERS = ("src/android/", "src/cli/", "src/tools/", "src/c_api/CMakeFiles/textlite_c_android")
# Only these are in sight, so a header of Linux's own is an error.
HEADERS = """CLI csv.h curl farmhash.h flatbuffers fmt jconfig.h jerror.h jmorecfg.h jpeglib.h nlohmann png.h
    pngconf.h pnglibconf.h re2 sha2.h unicode utf8proc.h zconf.h zip.h zipconf.h zlib.h"""
SYSTEM = Path("/usr/include")
TARGETS = ["aarch64-macos.13.3", "x86_64-macos.13.3"]  # the first with std::to_chars for floats


def commands(build: Path, zig: str, headers: Path) -> list[list[str]]:
    found: list[list[str]] = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        _, *flags, _, output, _, source = shlex.split(entry["command"])
        if output.startswith(FOLDERS):
            flags = [
                flag for flag in flags if flag not in ["-O2", "-Wno-restrict", "-Wno-maybe-uninitialized"]
            ]
            flags += ["-g0", "-fno-sanitize=undefined", "-Werror", "-isystem", str(headers), "-c", source]
            for target in TARGETS:
                found.append([zig, "c++", "-target", target, *flags, "-o", f"{headers}/{len(found)}.o"])
    return found


def main(build: str, zig: str, jobs: str) -> int:
    headers = Path(build, "macos").resolve()
    headers.mkdir(exist_ok=True)
    for name in HEADERS.split():
        installed, *_ = [*SYSTEM.glob(name), *SYSTEM.glob(f"*-linux-gnu/{name}")]
        if not (headers / name).exists():
            (headers / name).symlink_to(installed)
    with ThreadPoolExecutor(int(jobs)) as pool:
        statuses = list(pool.map(subprocess.call, commands(Path(build), zig, headers)))
    print(f"{statuses.count(0)} of {len(statuses)} compiled")
    return 0 if statuses and not any(statuses) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
