"""What only C can get wrong about an index. test_any_target.py checks the hits."""

import ctypes
import os
import shutil
import subprocess
from ctypes import POINTER, c_float, c_int32, c_size_t, c_void_p

import pytest
from compatibility.test_index import FILES, SEARCHES
from support.cli import ROOT, json_lines

from c_api import binding as c

pytestmark = pytest.mark.unsanitized
EMBEDDER, RELEASED = FILES / SEARCHES["model"], FILES / SEARCHES["index"]
Options = c.struct(
    size=c_size_t, top_k=c_int32, mode=c_int32, offset_unit=c_int32, candidates=c_int32, reranker=c_void_p
)
Hit = c.struct(id=c.Text, title=c.Text, text=c.Text, start=c_size_t, end=c_size_t, score=c_float)


def best(index, query, **options):
    result = c.made_by("index_search", index, c.texts([query]), 1, c.sized(Options, **options))
    hit = c.call("result_hit", result, 0, 0, returns=POINTER(Hit))[0]
    found = hit.id.data.decode(), hit.start
    assert not c.call("result_hit", result, 1, 0) and not c.call("result_hit", None, 0, 0)
    c.call("result_free", result)
    return found


def test_an_index_outlives_its_model_and_its_source(tmp_path):
    model, file = c.load(EMBEDDER), RELEASED.read_bytes()
    (tmp_path / "package").write_bytes(b"odd" + file + b"more")
    descriptor = os.open(tmp_path / "package", os.O_RDONLY)
    buffer = ctypes.create_string_buffer(file)
    indexes = [
        c.made_by("index_load_descriptor", model, descriptor, 3, len(file)),
        c.made_by("index_load_memory", model, buffer, len(file), 0),
    ]
    os.close(descriptor)
    ctypes.memset(buffer, 0, len(file))
    c.call("model_free", model)
    before = SEARCHES["documents"][0]["text"].rpartition("\n")[0] + "\n"
    starts = {c.BYTES: len(before.encode()), c.CODE_POINTS: len(before), c.UTF16: len(before) + 1}
    for index in indexes:
        assert {unit: best(index, "中文", offset_unit=unit) for unit in starts} == {
            unit: ("long", start) for unit, start in starts.items()
        }
        c.call("index_free", index)


def test_misuse():
    model, classifier = c.load(EMBEDDER), c.load(FILES / "classifier.tflite")
    index, query = c.made_by("index_load", model, bytes(RELEASED)), c.texts(["good"])
    wrong_options = [{"top_k": -2}, {"mode": 3}, {"offset_unit": 3}, {"candidates": 5}]
    for code, name, *arguments in [
        (c.BAD_INPUT, "index_create", None, None),
        (c.WRONG_TASK, "index_create", classifier, None),
        (c.BAD_INPUT, "index_load", model, None),
        (c.IO, "index_load", model, b"absent.index"),
        (c.DAMAGED, "index_load", model, bytes(EMBEDDER)),
        (c.BAD_INPUT, "index_load", c.load(FILES / "embedder.tflite"), bytes(RELEASED)),
        (c.UNSUPPORTED, "index_load_memory", model, b"x", 1, 2),
        (c.BAD_INPUT, "index_search", None, query, 1, None),
        (c.BAD_INPUT, "index_search", index, None, 1, None),
        (c.BAD_INPUT, "index_search", index, c.texts([b"\xff"]), 1, None),
        (c.WRONG_TASK, "index_search", index, query, 1, c.sized(Options, reranker=classifier)),
        *((c.BAD_INPUT, "index_search", index, query, 1, c.sized(Options, **each)) for each in wrong_options),
    ]:
        with pytest.raises(c.Failure) as failure:
            c.made_by(name, *arguments)
        assert failure.value.code == code, name
    for name, *arguments in [("index_add", index, None, 1), ("index_save", index, b"absent/a.index")]:
        with pytest.raises(c.Failure):
            c.check(name, *arguments)
    assert best(index, "xk49")[0] == "code" and c.call("index_count", None, returns=c_size_t) == 0


def test_the_example_in_the_manual(tmp_path):
    source, path = ROOT / "examples" / "c" / "search.c", shutil.copy(RELEASED, tmp_path)
    shown = (ROOT / "docs" / "search.md").read_text().split("```c\n")[1].split("```")[0]
    assert "".join(shown.split()) in "".join(source.read_text().split())
    flags = ["-std=c99", "-pedantic", "-Wall", "-Werror", "-I", ROOT / "include", f"-Wl,-rpath,{c.LIBRARIES}"]
    subprocess.run(
        ["cc", *flags, source, "-L", c.LIBRARIES, "-ltextlite", "-o", tmp_path / "search"], check=True
    )
    printed = subprocess.check_output([tmp_path / "search", EMBEDDER, path, "spare keys"], text=True)
    (line,) = json_lines("search", EMBEDDER, path, "spare keys")
    assert printed.splitlines() == [f"{hit['score']:.4f} {hit['id']}" for hit in line["hits"]]
    assert line["hits"][0]["id"] == "note-1"
