"""The installed libraries, as other projects use them."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from c_api.binding import FILES, LIBRARIES, record
from support.cli import BINARY, ROOT
from support.task_oracles import close_to

pytestmark = pytest.mark.unsanitized
NAMES = {"textlite": "textlite.h search.h", "textlite-langid": "langid.h", "textlite-android": "android.h"}
CLASSIFIER = FILES / "classifier.tflite"
EXAMPLE = record("classifier")["examples"][0]


def run(*command, status=0, env=None, **options):
    environment = {**os.environ, "LC_ALL": "C.UTF-8", **(env or {})}
    process = subprocess.run(
        list(map(str, command)), capture_output=True, encoding="utf-8", env=environment, **options
    )
    assert process.returncode == status, process.stdout + process.stderr
    return process.stdout


def needed_by(path):
    return re.findall(r"NEEDED.*\[(.+)\]", run("readelf", "-d", path))


def assert_classifies(program, **options):
    lines = [line.split() for line in run(program, CLASSIFIER, EXAMPLE["text"], **options).splitlines()]
    assert [{"label": label, "score": float(score)} for label, score in lines] == close_to(
        EXAMPLE["answer"]["labels"], 2e-4
    )


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """It is moved after the installation, so no path in it can be absolute."""
    place = tmp_path_factory.mktemp("installed")
    for component in ["runtime", "development"]:
        run(
            "cmake",
            "--install",
            BINARY.parent,
            "--prefix",
            place / "first",
            "--component",
            component,
            "--strip",
        )
    return (place / "first").rename(place / "moved")


@pytest.fixture(scope="module")
def libdir(prefix):
    return next(prefix.rglob("libtextlite.so")).parent


@pytest.fixture(scope="module")
def built(prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("consumer")
    source = ROOT / "tests" / "c_api" / "consumer"
    run("cmake", "-S", source, "-B", folder, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", folder, "-j", 1)
    return folder


@pytest.mark.parametrize("name", NAMES)
def test_only_the_api_is_exported(name):
    header = "".join((ROOT / "include" / "textlite" / each).read_text() for each in NAMES[name].split())
    declared = re.findall(r"^TEXTLITE_API [^(]*?(\w+)\(", header, re.MULTILINE)
    symbols = run("nm", "-D", "--defined-only", "--format=just-symbols", LIBRARIES / f"lib{name}.so").split()
    assert {symbol.split("@")[0] for symbol in symbols if not symbol.startswith("TEXTLITE_")} == set(declared)


@pytest.mark.parametrize("name", NAMES)
def test_sonames_and_16_kb_pages(name, libdir):
    path = libdir / f"lib{name}.so"
    assert f"soname: [lib{name}.so.0]" in run("readelf", "-d", path)
    segments = [line.split() for line in run("readelf", "-lW", path).splitlines() if "LOAD" in line]
    assert segments and all(int(segment[-1], 16) % 16384 == 0 for segment in segments)


def test_the_device_library_is_small(libdir):
    library = libdir / "libtextlite.so"
    system = r"libc\.|libm\.|libstdc\+\+|libgcc_s|ld-linux"
    paths = [path for path in re.findall(r"=> (/\S+)", run("ldd", library)) if not re.search(system, path)]
    assert all(re.search(r"lib(fmt|re2|stemmer|utf8proc|absl)", path) for path in paths)
    assert library.stat().st_size <= 1_500_000
    assert library.stat().st_size + sum(Path(path).stat().st_size for path in paths) <= 4_000_000


def test_cmake_links_the_shared_library(built):
    assert "libtextlite.so.0" in needed_by(built / "classify")
    assert_classifies(built / "classify")
    run(built / "classify", "absent.tflite", "text", status=1)


def test_cmake_links_the_static_libraries(built):
    assert not re.search("textlite|icu", " ".join(needed_by(built / "static_classify")))
    assert_classifies(built / "static_classify")
    assert "textlite" not in " ".join(needed_by(built / "static_compatibility"))
    run(built / "static_compatibility", cwd=ROOT)


@pytest.mark.parametrize("suffix", ["", "-static"])
def test_pkg_config(suffix, libdir, tmp_path):
    def link(source, *packages):
        names = [package + suffix for package in packages]
        flags = run(
            "pkg-config", "--cflags", "--libs", *names, env={"PKG_CONFIG_PATH": f"{libdir}/pkgconfig"}
        )
        run("cc", source, *shlex.split(flags), "-o", tmp_path / "program")
        return tmp_path / "program"

    environment = {} if suffix else {"LD_LIBRARY_PATH": str(libdir)}
    assert_classifies(link(ROOT / "examples" / "c" / "classify.c", "textlite"), env=environment)
    run(
        link(ROOT / "tests" / "c_api" / "compatibility.c", "textlite-langid", "textlite-android"),
        env=environment,
        cwd=ROOT,
    )


def test_the_cpp_example(built, tmp_path):
    stand_ins = {"sst2.tflite": "classifier", "minilm.tflite": "embedder", "ner.tflite": "tagger"}
    for name, stand_in in (stand_ins | {"textclassifier.en.model": "android_annotator_3_bits"}).items():
        (tmp_path / name).symlink_to(FILES / record(stand_in)["model"])
    best, same, other, *spans, output, language, name = run(built / "tour", cwd=tmp_path).splitlines()
    first, second = (example["answer"]["embedding"] for example in record("embedder")["examples"][:2])
    assert [float(same), float(other)] == close_to(
        [1.0, sum(a * b for a, b in zip(first, second, strict=True))]
    )
    assert spans == ["PER Zoë 0:3", "PER 😀 4:6", "PER is 7:9", "LOC in 14:16"]
    assert float(output.removeprefix("probability ")) == close_to(EXAMPLE["answer"]["labels"][2]["score"])
    assert (best, language, name) == ("fair", "fr", "name Ada Lovelace")


def test_the_deb_holds_the_command_and_the_libraries(tmp_path):
    run("cpack", "--config", BINARY.parent / "CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("*.deb")
    depends = {each.split()[0] for each in run("dpkg-deb", "-f", package, "Depends").split(",")}
    assert "ca-certificates" in depends and "textlite" not in depends
    for library in ["libcurl", "libicu", "libre2", "libstdc++"]:
        assert any(name.startswith(library) for name in depends), depends

    run("dpkg-deb", "-x", package, tmp_path / "root")
    assert run(
        tmp_path / "root/usr/bin/textlite", "run", CLASSIFIER, EXAMPLE["text"], cwd=tmp_path
    ).startswith("fair")
    names = {path.name for path in (tmp_path / "root").rglob("*")}
    assert {
        "libtextlite.so.0",
        "libtextlite.a",
        "textlite.hpp",
        "textlite-config.cmake",
        "textlite.pc",
        "NOTICE",
    } <= names


@pytest.mark.parametrize("page", ["c-api.md", "install.md"])
def test_the_manuals_code_is_taken_from_what_is_built_here(page):
    def unindented(text):
        return "\n".join(line.strip() for line in text.strip().splitlines())

    folders = [ROOT / "examples" / name for name in ["c", "cpp"]] + [ROOT / "tests" / "c_api" / "consumer"]
    sources = [
        unindented(path.read_text()) for folder in folders for path in folder.iterdir() if path.is_file()
    ]
    marked = r"<!-- run by tests/c_api/test_packages.py -->\n```(?:c|cpp|cmake)\n(.*?)```"
    blocks = re.findall(marked, (ROOT / "docs" / page).read_text(), re.DOTALL)
    assert blocks
    for block in blocks:
        assert any(unindented(block) in source for source in sources), block
