"""What is in the zip, and a program that is built against it."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from support.cli import ROOT, json_lines
from support.wine import MINGW, RELEASE, WINE, compile_c, windows_path

PARTS_OF_WINDOWS = {"advapi32", "bcrypt", "crypt32", "kernel32", "msvcrt", "secur32", "ws2_32"}
LIBRARIES = {
    "textlite": ["textlite.h", "search.h"],
    "textlite-langid": ["langid.h"],
    "textlite-android": ["android.h"],
}


def tables(name):
    return subprocess.check_output([f"{MINGW}-objdump", "-p", RELEASE / "bin" / name], text=True)


def run(*command):
    env = os.environ | {"WINEPATH": windows_path(RELEASE / "bin")}
    subprocess.run([WINE, *command], env=env, cwd=ROOT, check=True)


@pytest.mark.parametrize("name", ["textlite.exe", *(f"{name}.dll" for name in LIBRARIES)])
def test_it_needs_only_windows(name):
    needed = set(re.findall(r"dll name: (.*)\.dll", tables(name).lower()))
    assert "kernel32" in needed and needed <= PARTS_OF_WINDOWS | {"textlite"}


@pytest.mark.parametrize("name", LIBRARIES)
def test_a_dll_exports_its_header_and_nothing_else(name):
    header = "".join((RELEASE / "include" / "textlite" / each).read_text() for each in LIBRARIES[name])
    declared = set(re.findall(r"TEXTLITE_API[^;#(]*?(textlite_\w+)\(", header))
    names = tables(f"{name}.dll").split("Name Pointer] Table")[1].split("\n\n")[0]
    assert declared and set(re.findall(r"\] (\S+)", names)) == declared


def test_the_c_program_of_the_manual_runs(tmp_path):
    source = ["-include", ROOT / "tests/windows/handles.h", ROOT / "tests/c_api/compatibility.c"]
    libraries = [RELEASE / "lib" / f"{name}.lib" for name in LIBRARIES]
    flags = [f"-I{RELEASE}/include"]
    run(compile_c(tmp_path / "program.exe", *flags, *source, *libraries))


def test_cmake_finds_it(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(app C)\nfind_package(textlite REQUIRED)\n"
        f'add_executable(classify "{ROOT}/examples/c/classify.c")\n'
        "target_link_libraries(classify PRIVATE textlite::textlite)\n"
    )
    settings = [f"-DTRIPLE={MINGW}", f"-Dtextlite_DIR={RELEASE}/lib/cmake/textlite", "-GNinja"]
    toolchain = ROOT / "cmake" / "debian-cross.cmake"
    subprocess.run(["cmake", ".", "--toolchain", toolchain, *settings], cwd=tmp_path, check=True)
    subprocess.run(["ninja"], cwd=tmp_path, check=True)
    run(tmp_path / "classify.exe", "tests/compatibility/files/classifier.tflite", "good")


def test_it_finds_the_processors_widest_kernels():
    flags = set(re.search(r"flags.*", Path("/proc/cpuinfo").read_text())[0].split())
    sets = {"avx512_vnni": "avx512", "avx_vnni": "avx-vnni", "avx2": "avx2"}
    expected = next((name for flag, name in sets.items() if flag in flags), "scalar")
    model = ROOT / "tests/compatibility/files/classifier.tflite"
    assert expected in json_lines("bench", model, "--seconds", 0.01)[0].values()


def test_every_library_inside_has_its_licence():
    found = {path.name.removesuffix(".txt") for path in (RELEASE / "share/doc/textlite/licenses").iterdir()}
    linked = set(re.findall(r"[A-Z0-9]+:([a-z][-\w.]+)", (ROOT / "tools" / "debian-sources").read_text()))
    assert "curl" in linked and found >= linked - {"googletest"} | {"gcc", "mingw-w64"}
