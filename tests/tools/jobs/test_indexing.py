"""`index` on users' files, `--update`, `eval --index` and `run --output`."""

import gzip
import json
import math
import os
import resource
import shutil
import subprocess

import numpy as np
import pytest
from support.cli import BINARY, error_of, json_lines, textlite
from support.closeness import close_to
from support.quantized import write_json_lines
from support.search import EMBEDDER, FILES, RERANKER, embed

RELEASED = FILES / "search" / "documents.index"
ROWS = [
    {"id": "a", "title": "Films", "text": "The film was good"},
    {"id": "b", "title": "", "text": "Zoë, in Paris"},
    {"id": "7", "title": "Movies", "text": "A bad movie"},
]


def index(documents, output, *flags, **options):
    process = textlite("index", EMBEDDER, documents, output, "--json", "--threads=1", *flags, **options)
    return json.loads(process.stdout), process.stderr


def stored(path):
    """By id, each document's title and best passage."""
    (line,) = json_lines("search", EMBEDDER, path, "film", "--top-k", 0)
    return {hit["id"]: (hit["title"], hit["text"]) for hit in line["hits"]}


def write_files(folder, files):
    for name, contents in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return folder


CSV = 'a,Films,The film was good\nb,,"Zoë, in Paris"\n7,Movies,A bad movie\n'


@pytest.mark.parametrize(
    "name, contents, flags",
    [
        ("a.csv", "id,title,text\n" + CSV, []),
        ("a.csv", "\ufeffOur pages\r\n\r\nID;Title;Body\r\n" + CSV.replace(",", ";").replace("; ", ", "), []),
        ("a.csv", "doc_id,question,answer\n" + CSV, []),
        ("a.csv.gz", gzip.compress(("_id,name,description\n" + CSV).encode()), []),
        (
            "a.csv",
            ("sku,x,y\n" + CSV).encode("cp1252"),
            "--id-column=sku --title-column=x --text-column=y --encoding=cp1252",
        ),
        ("a.csv", CSV, "--no-header --id-column=1 --title-column=2 --text-column=3"),
        ("a.json", json.dumps([ROWS[0], {"id": "b", "text": ROWS[1]["text"]}, ROWS[2] | {"id": 7}]), []),
    ],
)
def test_a_data_file_as_users_save_it(name, contents, flags, tmp_path):
    index(write_files(tmp_path, {name: contents}) / name, tmp_path / "a.index", *(flags and flags.split()))
    assert stored(tmp_path / "a.index") == {row["id"]: (row["title"], row["text"]) for row in ROWS}


def test_rows_without_ids_go_by_their_numbers(tmp_path):
    _, notes = index("-", tmp_path / "a.index", stdin="good film\n\nbad film\n")
    assert stored(tmp_path / "a.index") == {"1": ("", "good film"), "3": ("", "bad film")}
    assert "no id column" in notes and "line 2, id '2': it is empty" in notes


def test_columns_that_are_left_out_are_named(tmp_path):
    write_files(tmp_path, {"a.csv": "id,text,colour\n1,good film,red\n"})
    assert "Not indexed: 'colour'" in index(tmp_path / "a.csv", tmp_path / "a.index")[1]
    index(tmp_path / "a.csv", tmp_path / "a.index", "--text-column=text", "--text-column=colour")
    assert stored(tmp_path / "a.index") == {"1": ("", "good film red")}


def test_bad_rows_are_reported(tmp_path):
    rows = [*ROWS, ROWS[0] | {"text": "again"}, {"id": "c", "text": " "}, {"id": None, "text": "good"}]
    rows += [{"id": "d", "title": "Only a title", "text": None}] + [{"id": "a", "text": "more"}] * 20
    report, warnings = index(write_json_lines(tmp_path / "a.jsonl", rows), tmp_path / "a.index")
    assert [(each["id"], each["reason"]) for each in report["skipped"][:3]] == [
        ("a", "an earlier document has that id"),
        ("c", "it is empty"),
        ("", "it has no id"),
    ]
    assert report["documents"] + len(report["skipped"]) == len(rows)
    assert "a.jsonl, line 4, id 'a'" in warnings and "skipped 3 more" in warnings
    found = stored(tmp_path / "a.index")
    assert (found["a"], found["d"]) == (("Films", "The film was good"), ("Only a title", ""))


@pytest.mark.posix
def test_a_folder(tmp_path):
    good = {
        "a.md": ("Films", "# Films\r\nare good"),
        "deep/er/b.MD": ("Zo", "---\ntitle: 'Zo'\n---"),
        "c.markdown": ("Bad", "Bad\n===\nfilm"),
        "deep/a film.txt": ("a film", "is good"),
        "NOTES": ("NOTES", "not bad"),
    }
    bad = {
        "empty.txt": " \n",
        "a.pdf": "%PDF-1.4",
        "pdf.txt": "%PDF-1.4",
        "latin.txt": b"caf\xe9",
        "program": b"\0\1a",
    }
    files = {name: text for name, (_, text) in good.items()} | bad | {".git/config": "hidden"}
    folder = write_files(tmp_path / "docs", files | {"wide.txt": "Zoë".encode("utf-16")})
    os.mkfifo(folder / "pipe.txt")
    (folder / "gone.txt").symlink_to("absent")
    for flags in [[], ["--update"]]:  # the second time, the index lies among the files
        report, warnings = index(folder, folder / "own.index", *flags)
        assert stored(folder / "own.index") == good | {"wide.txt": ("wide", "Zoë")}
        assert {each["id"] for each in report["skipped"]} == {*bad, "pipe.txt", "gone.txt"}
        assert all(f"docs/{name}: " in warnings for name in bad) and "it is a PDF file" in warnings


def test_one_markdown_file_is_one_document(tmp_path):
    index(write_files(tmp_path, {"a.md": "# Films\n\nare good"}) / "a.md", tmp_path / "a.index")
    assert stored(tmp_path / "a.index") == {"a.md": ("Films", "# Films\n\nare good")}


def test_an_update_embeds_only_what_changed(tmp_path):
    paragraphs = [f"the film {number} is good and the movie is not bad" for number in range(9)]
    files = {
        "long.txt": "\n\n".join(paragraphs),
        "gone.txt": "bad",
        "same.txt": "good",
        "old/moved.txt": "who",
    }
    folder, path = write_files(tmp_path / "docs", files), tmp_path / "a.index"
    flags = ["--language=de", "--passage-tokens=22", "--query-prompt=", "--document-prompt="]
    report, _ = index(folder, path, "--update", *flags)
    assert report["embedded_passages"] == report["passages"] == 12

    (folder / "gone.txt").unlink()
    (folder / "old").rename(folder / "new")
    write_files(folder, {"long.txt": files["long.txt"].replace("4 is good", "4 is bad"), "added.txt": "very"})
    report, _ = index(folder, path, "--update")
    assert (report["documents"], report["embedded_passages"], report["removed_documents"]) == (4, 2, 2)
    index(folder, tmp_path / "fresh.index", *flags)
    assert path.read_bytes() == (tmp_path / "fresh.index").read_bytes()
    assert index(folder, path, "--update", "--document-prompt=passage")[0]["embedded_passages"] == 12


def test_threads_change_no_byte(tmp_path):
    text = "".join(f"the film {number} is good\n" for number in range(300))
    for threads in [1, 2]:
        textlite("index", EMBEDDER, "-", tmp_path / f"{threads}.index", "--threads", threads, stdin=text)
    assert (tmp_path / "1.index").read_bytes() == (tmp_path / "2.index").read_bytes()


@pytest.mark.parametrize(
    "model, rows, flags, message",
    [
        ("embedder.tflite", "good\n", ["--update"], "made with embedder_with_prompts.tflite"),
        ("classifier.tflite", "good\n", [], "needs a model that embeds texts"),
        (EMBEDDER.name, "\n", ["--update"], "no document to index"),
        (EMBEDDER.name, '{"text": "good"}\n{"text": oops}\n', ["--update"], "line 2"),
        (EMBEDDER.name, "good\n", ["--language=ja"], "no stemmer for the language 'ja'"),
        (EMBEDDER.name, "good\n", ["--passage-tokens=99"], "at most 24 tokens"),
        (EMBEDDER.name, "good\n", ["--passage-tokens=5"], "no room"),
        (EMBEDDER.name, "good\n", ["--query-prompt=qeury"], "no prompt named 'qeury'"),
    ],
)
def test_a_failure_leaves_the_old_index(model, rows, flags, message, tmp_path):
    path = shutil.copy(RELEASED, tmp_path)
    assert message in error_of("index", FILES / model, "-", path, *flags, stdin=rows)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [RELEASED.read_bytes()]


def test_documents_are_not_taken_for_the_output(tmp_path):
    rows = write_json_lines(tmp_path / "a.jsonl", ROWS)
    assert "no name for an index" in textlite("index", EMBEDDER, RELEASED, rows, status=2).stderr


@pytest.mark.posix
@pytest.mark.parametrize("ending", ["kill", "full disk", "success"])
def test_an_update_disturbs_no_reader(ending, tmp_path):
    path = tmp_path / "a.index"
    index("-", path, stdin="good film" + " " * 3_000_000 + "is on\n")  # large enough to be mapped
    old, pipes = path.read_bytes(), {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    with subprocess.Popen([BINARY, "search", EMBEDDER, path, "--input", "-", "--json"], **pipes) as reader:

        def ask():
            print("good", file=reader.stdin, flush=True)
            return reader.stdout.readline()

        before = ask()
        command = [BINARY, "index", EMBEDDER, "-", path, "--update", "--threads=1"]
        with subprocess.Popen(
            command, preexec_fn=limit if ending == "full disk" else None, **pipes
        ) as writer:
            if ending == "kill":
                writer.stdin.write(f"bad{' ' * 9999}\n" * 60)  # returns once most of it has been read
                writer.kill()
            writer.communicate(None if ending == "kill" else "bad movie\n" * 99)
        assert writer.returncode == {"kill": -9, "full disk": 1, "success": 0}[ending]
        assert ask() == before and "good film" in before
    assert list(tmp_path.iterdir()) == [path] and (path.read_bytes() == old) == (ending != "success")


def test_eval_scores_as_trec_eval_does(tmp_path):
    texts = "".join(f"film{' x' * number}\n" for number in range(12))  # the shorter, the better
    index("-", tmp_path / "a.index", stdin=texts)
    queries = [["1"], [2, "4", "12"], ["11"], ["3", "absent"], []]
    write_json_lines(tmp_path / "q.jsonl", [{"text": "film", "relevant": each} for each in queries])
    (tmp_path / "q.csv").write_text(
        "id,query,relevant\n1,film,1\n2,film,2;4;12\n3,film,11\n4,film,3;absent\n"
    )

    def gain(*ranks):
        return sum(1 / math.log2(rank + 1) for rank in ranks)

    expected = {
        "rows": 4,
        "metric": "ndcg@10",
        "value": (1 + gain(2, 4) / gain(1, 2, 3) + 0 + gain(3) / gain(1, 2)) / 4,
        "recall@10": (1 + 2 / 3 + 0 + 1 / 2) / 4,
        "mrr@10": (1 + 1 / 2 + 0 + 1 / 3) / 4,
        "truncated_rows": 0,
    }
    for name in ["q.jsonl", "q.csv"]:
        flags = ["--index", tmp_path / "a.index", "--mode=keywords", "--label-separator=;", "--json"]
        process = textlite("eval", EMBEDDER, tmp_path / name, *flags)
        assert json.loads(process.stdout) == close_to(expected, 1e-9)
        assert "lacks 1 of the relevant ids" in process.stderr and "'absent'" in process.stderr


@pytest.mark.parametrize(
    "flags, status, message",
    [
        (["--index", RELEASED], 1, "none of the relevant ids"),
        (["--index", RELEASED, "--rerank", EMBEDDER], 1, "needs a cross-encoder"),
        (["--index", RELEASED, "--candidates=5"], 2, "needs --rerank"),
        (["--index", RELEASED, "--threshold=0.5"], 2, "leave out the others"),
        (["--rerank", RERANKER], 2, "need --index"),
    ],
)
def test_eval_refuses(flags, status, message):
    rows = '{"text": "good", "relevant": ["absent"]}'
    assert message in textlite("eval", EMBEDDER, "-", *flags, stdin=rows, status=status).stderr


def test_run_writes_vectors_in_input_order(tmp_path):
    texts = [None, "good film", None, *(f"bad {number % 3}" for number in range(200))]
    rows = write_json_lines(tmp_path / "a.jsonl", [{"text": text} for text in texts])
    (report,) = json_lines(
        "run", EMBEDDER, "--input", rows, "--prompt=passage", "--output", tmp_path / "v.npy"
    )
    vectors = np.load(tmp_path / "v.npy")
    assert vectors.dtype == np.float32 and vectors.shape == (report["rows"], report["dimensions"]) == (203, 8)
    expected = [np.full(8, np.nan) if text is None else embed(text, "it is ") for text in texts]
    np.testing.assert_allclose(vectors, expected, atol=1e-4)


@pytest.mark.parametrize(
    "model, words, status, message",
    [
        ("classifier", ["good", "--output=v.npy"], 1, "no use for --output"),
        ("embedder", ["good", "--output=v.json"], 2, ".npy"),
        ("embedder", ["good", "--pair=bad", "--output=v.npy"], 2, "leave out"),
        ("embedder", ["--input=-", "--output=v.npy"], 1, "no text"),
    ],
)
def test_run_refuses_to_write(model, words, status, message, tmp_path):
    assert message in textlite("run", FILES / f"{model}.tflite", *words, status=status, cwd=tmp_path).stderr
    assert list(tmp_path.iterdir()) == []
