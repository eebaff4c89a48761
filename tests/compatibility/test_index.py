"""An index that a release wrote still opens, and gives the oracles' hits: see CONTRIBUTING.md."""

import json

import pytest
from compatibility.test_files import FILES, SETTINGS
from support.cli import json_lines
from support.closeness import close_to

SEARCHES = json.loads((FILES / "search" / "documents.json").read_text())


def assert_hits(index, **options):
    for example in SEARCHES["examples"]:
        flags = ["--mode", example["mode"], "--top-k", example["top_k"], "--threads", 1]
        flags += ["--rerank", FILES / SEARCHES["reranker"]] * example["rerank"]
        found = json_lines("search", FILES / SEARCHES["model"], index, example["text"], *flags, **options)
        assert found == [close_to(example["answer"], SEARCHES["tolerance"])]


@pytest.mark.parametrize("settings", SETTINGS)
def test_hits(settings):
    assert_hits(FILES / SEARCHES["index"], env=settings)


@pytest.mark.parametrize("updates", [False, True])
def test_a_new_or_updated_index_gives_them_too(updates, tmp_path):
    index = tmp_path / "new.index"
    index.write_bytes((FILES / SEARCHES["index"]).read_bytes())
    flags = ["--update"] * updates
    (report,) = json_lines(
        "index", FILES / SEARCHES["model"], "-", index, *flags, stdin=json.dumps(SEARCHES["documents"])
    )
    assert report["embedded_passages"] == (0 if updates else report["passages"])
    assert_hits(index)
