"""The libraries that Zig links for macOS, and the XCFramework's script. `make test-macos` names this file."""

import os
import re
import shutil
import subprocess

import pytest
from support.cli import ROOT

PROCESSORS = {"aarch64": "ARM64", "x86_64": "X86_64"}
LIBRARIES = {"textlite": "textlite.h search.h", "textlite-langid": "langid.h"}
ZIG = [ROOT / ".venv-zig/bin/python", "-m", "ziglang"]
# Mangled: namespace std or the C++ ABI, with its tables and thunks; new and delete; built-in types' typeinfo.
CXX_RUNTIME = r"__Z(T[VISTvh][\dn_]*)?N?K?(St|10__cxxabiv1)|__Z(n[wa]|d[la])|__ZTI[a-z]$|"
CXX_RUNTIME += r"___(cxa_|gxx_personality|dynamic_cast)"
each_library = pytest.mark.parametrize("name", LIBRARIES)
each_processor = pytest.mark.parametrize("processor", PROCESSORS)


def output(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def dylib(processor, name):
    return ROOT / f"build-macos-{processor}/lib/lib{name}.dylib"


@each_library
@each_processor
def test_install_names_and_target(processor, name):
    headers = output("llvm-objdump", "--macho", "--private-headers", dylib(processor, name))
    assert re.search(rf"MH_MAGIC_64 +{PROCESSORS[processor]} .* DYLIB ", headers)
    assert re.search(r"platform macos\s+sdk \S+\s+minos 12\.0\n", headers)
    own, *needed = re.findall(r"_DYLIB\n.*\n +name (\S+)", headers)
    assert own == f"@rpath/lib{name}.0.dylib"
    assert {own, *needed} == {own, "@rpath/libtextlite.0.dylib", "/usr/lib/libSystem.B.dylib"}


@each_library
@each_processor
def test_it_exports_its_header_and_nothing_else(processor, name):
    header = "".join((ROOT / "include/textlite" / each).read_text() for each in LIBRARIES[name].split())
    declared = {
        f"_{function}" for function in re.findall(r"^TEXTLITE_API [^(]*?(\w+)\(", header, re.MULTILINE)
    }
    exported = output("llvm-nm", "--extern-only", "--defined-only", "-j", dylib(processor, name)).split()
    # Zig cannot hide its own two, nor the typeinfo of void (*)(void*).
    assert {each for each in exported if not re.match("__mh_dylib|___dso_|__ZT[IS]P?FvPvE", each)} == declared


@each_library
@each_processor
def test_only_the_cxx_runtime_is_left_for_the_system_to_supply(processor, name):
    symbols = output("llvm-objdump", "--macho", "--bind", "--lazy-bind", dylib(processor, name))
    unbound = re.findall(r"flat-namespace +(\S+)", symbols)
    assert "___gxx_personality_v0" in unbound
    assert [each for each in unbound if not re.match(CXX_RUNTIME, each) or "textlite" in each] == []


@each_processor
def test_a_program_links_against_it(processor, tmp_path):
    source, library = ROOT / "examples/c/classify.c", dylib(processor, "textlite")
    target = f"{processor}-macos.12.0"
    output(
        *ZIG, "cc", "-target", target, "-I", ROOT / "include", source, library, "-o", tmp_path / "classify"
    )
    assert "_textlite_classify (from libtextlite)" in output("llvm-nm", "-m", tmp_path / "classify")


# Stand-ins for Xcode. Each preset "builds" Zig's archives, and LLVM's libtool merges them.
XCODE = {
    "cmake": f"""[ $1 = --build ] || exec {shutil.which("cmake")} -N "$@" >/dev/null
        shift; folder=$1; shift 4
        ninja -C {ROOT}/build-macos-aarch64 -t query "$@" >/dev/null || exit
        mkdir $folder && ln -s {ROOT}/build-macos-aarch64/lib $folder""",
    "xcrun": "echo $(llvm-config --bindir)/llvm-libtool-darwin",
    "xcodebuild": """[ $1 = -version ] && exit
        for output; do :; done
        shift
        while [ $1 = -library ]; do
          slice=$output/$(basename $(dirname $2))
          mkdir -p $slice && cp -r $2 $4 $slice && shift 4 || exit
        done""",
}


@pytest.fixture
def make_xcframework(tmp_path):
    for name in ["CMakeLists.txt", "CMakePresets.json", "LICENSE", "NOTICE", "bindings", "include"]:
        (tmp_path / name).symlink_to(ROOT / name)
    (tmp_path / "tools").mkdir()
    script = shutil.copy(ROOT / "tools/make-xcframework", tmp_path / "tools")
    for name, text in XCODE.items():
        (tmp_path / "tools" / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / "tools" / name).chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path / 'tools'}:{os.environ['PATH']}"}
    return lambda: subprocess.run(
        [script, tmp_path / "my dist"], env=environment, capture_output=True, text=True
    )


def test_each_slice_has_both_libraries_and_a_module_that_clang_imports(make_xcframework, tmp_path):
    process = make_xcframework()
    assert process.returncode == 0, process.stderr
    program = "@import textlite;\nint main(void) { return textlite_langid_load(0) && textlite_version(); }\n"
    for name in ["macos", "ios", "ios-simulator"]:
        folder = tmp_path / "my dist/textlite.xcframework" / name
        symbols = output("llvm-nm", "--extern-only", "--defined-only", "-j", folder / "libtextlite.a").split()
        assert {"_textlite_classify", "_textlite_langid_load", "_utf8proc_category"} <= set(symbols)
        flags = ["-fmodules", f"-fmodules-cache-path={tmp_path / name}", "-Werror", "-I", folder / "Headers"]
        output("clang", *flags, "-fsyntax-only", "-x", "objective-c", "-", input=program)


def test_without_xcode_the_script_says_what_to_do(make_xcframework, tmp_path):
    (tmp_path / "tools/xcodebuild").write_text("#!/bin/sh\nexit 1\n")
    process = make_xcframework()
    assert process.returncode == 1 and "xcode-select" in process.stderr
