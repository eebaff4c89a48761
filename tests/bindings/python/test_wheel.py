"""The wheel of this build, installed in an environment of its own."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from support.checkpoints import write_checkpoint
from support.cli import ROOT, textlite
from support.python_package import finish, start_python

pytestmark = pytest.mark.unsanitized

# What the manylinux standard lets a wheel expect of every system.
SYSTEM_LIBRARIES = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+|z))\.so")
NEW_LIBRARIES = """
mapped = lambda: {line.split(None, 5)[-1].strip() for line in open("/proc/self/maps")}
import dataclasses, datetime, json, logging, math, pathlib, typing
before = mapped()
import textlite
print(*(path for path in mapped() - before if ".so" in path), sep="\\n")
"""


def test_the_wheel_needs_nothing_of_the_system(tmp_path):
    wheel = finish(start_python(ROOT / "tools" / "make_wheel.py", ROOT / "build", tmp_path)).strip()
    assert "manylinux" in Path(wheel).name
    python = tmp_path / "venv" / "bin" / "python"
    finish(start_python("-m", "venv", "--without-pip", tmp_path / "venv"))
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "-q", "--no-deps", "--no-index", wheel]
    subprocess.run(pip, check=True, env={})

    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path, env={}, text=True)

    libraries = [Path(line) for line in run(python, "-c", NEW_LIBRARIES).splitlines()]
    foreign = [path.name for path in libraries if not path.is_relative_to(tmp_path.resolve())]
    assert [name for name in foreign if not SYSTEM_LIBRARIES.match(name) and "cpython" not in name] == []
    assert any(path.name.startswith("libcurl") for path in libraries)

    (packages,) = (tmp_path / "venv").glob("lib/*/site-packages")
    (licences,) = packages.glob("textlite-*/licenses/bundled")
    assert (packages / "textlite" / "py.typed").exists()
    for package in ["libbz2", "libcurl4", "libgnutls30", "libicu", "libssl3", "nanobind"]:
        assert next(licences.glob(f"{package}*")).stat().st_size > 500

    checkpoint = write_checkpoint(tmp_path / "checkpoint")
    run(
        python.with_name("textlite"), "export", "-m", checkpoint, "--quantize", "int8-dynamic", "wheel.tflite"
    )
    textlite("export", "-m", checkpoint, "--quantize", "int8-dynamic", tmp_path / "native.tflite")
    assert (tmp_path / "wheel.tflite").read_bytes() == (tmp_path / "native.tflite").read_bytes()


def test_a_failed_build_names_every_library_to_install():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["scikit-build"]
    needed = re.findall(r"^\S+-dev$", (ROOT / "tools" / "packages.txt").read_text(), re.MULTILINE)
    assert needed and set(needed) <= set(settings["messages"]["after-failure"].split())
