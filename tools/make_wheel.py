"""Packs the Python module of a finished build as a wheel that carries its libraries, and their licences.

usage: make_wheel.py BUILD_FOLDER OUTPUT_FOLDER
"""

import importlib.metadata
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Their headers are compiled into the module, so no scan of its libraries finds them.
HEADER_PACKAGES = ["libcli11-dev", "nlohmann-json3-dev"]
INTRODUCTION = """\
The libraries in textlite.libs are those of the Debian packages below. Only their file names and search paths
were changed, and each may be replaced by a build of your own. Each package's licence is in the file of its
name; common-licenses holds the full texts that those refer to. `apt-get source NAME=VERSION` fetches a
source, and https://snapshot.debian.org keeps old ones.

package: source, version
"""


def run_module(*arguments: str | Path, env: dict[str, str] | None = None) -> None:
    command = [sys.executable, "-m", *map(str, arguments)]
    process = subprocess.run(command, env={**os.environ, **(env or {})}, capture_output=True, text=True)
    if process.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{process.stdout}{process.stderr}")


def only_entry(folder: Path, pattern: str = "*") -> Path:
    (entry,) = folder.glob(pattern)
    return entry


def pack_module(module: Path, folder: Path) -> Path:
    """The wheel that `pip wheel` gives, without compiling again."""
    settings = {
        "SKBUILD_WHEEL_CMAKE": "false",
        "SKBUILD_WHEEL_PLATLIB": "true",
        "SKBUILD_WHEEL_FORCE_INCLUDE": f"{module}=textlite/{module.name}",
    }
    run_module(
        "pip", "wheel", "--no-deps", "--no-build-isolation", "--no-index", "-w", folder, ROOT, env=settings
    )
    return only_entry(folder)


def debian_packages(libraries: Path) -> set[str]:
    """auditwheel put a hash into each name. dpkg fails for a library that no package holds."""
    patterns = ["*/" + re.sub(r"-[0-9a-f]{8}(?=\.)", "", library.name) for library in libraries.iterdir()]
    found = subprocess.check_output(["dpkg-query", "--search", *patterns], text=True)
    return {line.partition(":")[0] for line in found.splitlines()}


def add_licences(unpacked: Path) -> None:
    folder = only_entry(unpacked, "*.dist-info") / "licenses" / "bundled"
    shutil.copytree("/usr/share/common-licenses", folder / "common-licenses")
    packages = sorted(debian_packages(unpacked / "textlite.libs") | set(HEADER_PACKAGES))
    for package in packages:
        shutil.copyfile(f"/usr/share/doc/{package}/copyright", folder / package)
    form = "${Package}: ${source:Package}, ${source:Version}\n"
    sources = subprocess.check_output(["dpkg-query", "--show", "--showformat", form, *packages], text=True)
    (folder / "README").write_text(INTRODUCTION + sources)
    nanobind = importlib.metadata.distribution("nanobind")
    (folder / "nanobind").write_text(
        nanobind.read_text("licenses/LICENSE") or sys.exit("nanobind has no licence")
    )
    robin_map = nanobind.locate_file("nanobind/ext/robin_map/include/tsl/robin_map.h").read_text()
    (folder / "robin-map").write_text(robin_map.partition("#ifndef")[0])


def main(build: Path, output: Path) -> None:
    module = build.resolve() / "python" / "textlite" / f"_core{sysconfig.get_config_var('EXT_SUFFIX')}"
    if not module.is_file():
        sys.exit(f"{module} is not built; run `make wheel`")
    with tempfile.TemporaryDirectory() as temporary:
        plain, repaired, unpacked = (Path(temporary, name) for name in ["plain", "repaired", "unpacked"])
        run_module(
            "auditwheel", "repair", "--zip-compression-level", "0", "-w", repaired, pack_module(module, plain)
        )
        run_module("wheel", "unpack", "-d", unpacked, only_entry(repaired))
        add_licences(only_entry(unpacked))
        output.mkdir(parents=True, exist_ok=True)
        run_module("wheel", "pack", "-d", output, only_entry(unpacked))
        print(output / only_entry(repaired).name)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
