"""`make demo` on a Mac, as far as stand-ins for its programs can show."""

import shutil
import subprocess

import pytest
from support.cli import ROOT

pytestmark = pytest.mark.unsanitized
FAKES = {
    "uname": "echo Darwin",
    "sysctl": '[ "$*" = "-n hw.ncpu" ] && echo 10',
    "cmake": 'echo cmake "$@" >>log',
    "brew": """case $1 in
      list) for last; do :; done; grep -qx "$last" installed ;;
      --prefix) echo /opt/homebrew/opt/$2 ;;
      *) echo brew "$@" >>log; [ ! -e broken ] ;;
    esac""",
}
FORMULAE = "cli11 cmake flatbuffers fmt icu4c jpeg-turbo libcsv libmd libpng libzip ninja nlohmann-json"
FORMULAE += " pkgconf re2 utf8proc"


@pytest.fixture
def mac(tmp_path):
    """A checkout, and a path with no nproc and no apt-get."""
    for name in ["Makefile", "CMakeLists.txt", "tools"]:
        (tmp_path / name).symlink_to(ROOT / name)
    (tmp_path / "bin").mkdir()
    for name in ["awk", "dirname", "grep", "make", "sort"]:
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    for name, script in FAKES.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    (tmp_path / "installed").touch()
    return tmp_path


def make(mac):
    environment = {"PATH": str(mac / "bin")}
    process = subprocess.run(["make"], cwd=mac, env=environment, capture_output=True, text=True)
    return process, (mac / "log").read_text().splitlines()


def test_a_bare_mac_gets_every_formula_and_cmake_finds_the_unlinked_ones(mac):
    process, (install, configure, build) = make(mac)
    assert (process.returncode, process.stderr) == (0, f"Installing {FORMULAE}\n")
    assert install == f"brew install --formula {FORMULAE}"
    assert "-DCMAKE_PREFIX_PATH=/opt/homebrew/opt/icu4c;/opt/homebrew/opt/libmd" in configure.split()
    assert build == "cmake --build build -j 10 --target textlite"


@pytest.mark.parametrize("missing", [[], ["icu4c", "re2"]])
def test_only_what_is_missing_is_installed(mac, missing):
    (mac / "installed").write_text("\n".join(set(FORMULAE.split()) - set(missing)))
    installs = [line.split()[3:] for line in make(mac)[1] if line.startswith("brew")]
    assert installs == [missing] * bool(missing)


def test_a_failed_installation_stops_the_build(mac):
    (mac / "broken").touch()
    process, log = make(mac)
    assert process.returncode != 0
    assert [line.split()[0] for line in log] == ["brew"]


def test_without_homebrew_the_formulae_are_named(mac):
    (mac / "bin/brew").unlink()
    process, (configure, _) = make(mac)
    assert process.stderr == f"Homebrew (https://brew.sh) is missing; make sure that you have: {FORMULAE}\n"
    assert "CMAKE_PREFIX_PATH" not in configure
