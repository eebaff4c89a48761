"""Data files as users' tools write them, through the commands. pandas and `csv` say what a file holds."""

import csv
import gzip
import json
import random
import subprocess
import unicodedata
import zipfile

import pandas as pd
import pytest
from support.cli import BINARY, error_of, json_lines, textlite
from support.corpora import tickets, write_csv
from support.python_package import FILES

CLASSIFIER = FILES / "classifier.tflite"
TOPICS = {"billing", "login", "shipping"}


def texts_read(path, **options):
    lines = json_lines("tokenize", CLASSIFIER, "--input", path, "--id-column", "text", **options)
    return [line["id"] for line in lines]


def trained(data, folder):
    """The model's labels, the rows that `train` and `eval` each read, and the warnings of `train`."""
    model = folder / "model.tflite"
    process = textlite("train", data, model, "--json", "--threads", 1)
    (answer,) = json_lines("run", model, "good", "--top-k", 0)
    rows = json.loads(process.stdout)["rows"], json_lines("eval", model, data)[0]["rows"]
    return {each["label"] for each in answer["labels"]}, rows, process.stderr


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("columns", [["text"], ["text", "label"], ["label", "text", "note"]])
def test_what_pandas_writes_comes_back_row_for_row(tmp_path, separator, quoting, columns):
    generator = random.Random(f"{separator}{quoting}{columns}")
    pieces = ["good", "film", "é", " ", ", ", ",", ";", '"', "'", "\n", "\n\n", "55", "[", "#", "\\"]
    texts = ["".join(generator.choices(pieces, k=generator.randrange(7))).strip() for _ in range(300)]
    texts.append("the end")
    frame = pd.DataFrame({"text": texts, "label": generator.choices(["a", "b"], k=len(texts)), "note": "n"})
    path = tmp_path / ("rows.tsv" if separator == "\t" else "rows.csv")
    frame[columns].to_csv(path, sep=separator, quoting=quoting, index=False)
    assert texts_read(path) == texts


@pytest.mark.parametrize(
    ("model", "empty"),
    [
        ("classifier", {"labels": []}),
        ("embedder", {"embedding": []}),
        ("tagger", {"entities": []}),
    ],
)
def test_an_empty_row_has_an_empty_answer(tmp_path, model, empty):
    model = FILES / f"{model}.tflite"
    good, bad = json_lines("run", model, "good", "bad")
    frame = pd.DataFrame({"text": ["good", None, "bad"]})
    frame.to_csv(tmp_path / "rows.csv", index=False)
    frame.to_json(tmp_path / "rows.jsonl", orient="records", lines=True)
    for name in ["rows.csv", "rows.jsonl"]:
        assert json_lines("run", model, "--input", tmp_path / name) == [good, empty, bad]


def test_an_empty_row_of_pairs(tmp_path):
    (tmp_path / "pairs.csv").write_text("sentence1,sentence2\n,\na,b\n")
    (tmp_path / "questions.csv").write_text("question,context\n,\nwho,Ada\n")
    similarities = json_lines("run", FILES / "embedder.tflite", "--input", tmp_path / "pairs.csv")
    answers = json_lines("run", FILES / "answerer.tflite", "--input", tmp_path / "questions.csv")
    assert len(similarities) == len(answers) == 2
    assert similarities[0] == {"similarity": None} and answers[0]["answer"] == ""


@pytest.mark.parametrize("table", ["Export\ntext,label\nawful,good\n", "sep=;\ntext;label\nawful;good\n"])
def test_a_titled_table_from_a_pipe(table):
    assert json_lines("run", CLASSIFIER, "--input", "-", stdin=table) == json_lines(
        "run", CLASSIFIER, "awful"
    )


def test_a_header_that_comes_late_through_a_pipe_is_an_error():
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(
        [BINARY, "run", CLASSIFIER, "--input", "-", "--json"], text=True, **pipes
    ) as process:
        print("Export", file=process.stdin, flush=True)
        assert process.stdout.readline()
        output, errors = process.communicate("text,label\nawful,good\n")
    assert process.returncode == 1 and output == "" and "line 2 is a table's header" in errors


def test_ids_are_copied_as_they_are(tmp_path):
    (tmp_path / "rows.jsonl").write_text('{"key": 7, "text": "good"}\n{"key": "a\\"b", "text": null}\n')
    (tmp_path / "rows.csv").write_text("key,Inhalt\n007,a good film\n008,a dull film\n")
    annotator = FILES / "android_annotator_pruned.model"
    for command in (["run", CLASSIFIER], ["langid"], ["annotate", annotator]):
        for name, ids in [("rows.jsonl", [7, 'a"b']), ("rows.csv", ["007", "008"])]:
            lines = json_lines(*command, "--input", tmp_path / name, "--id-column", "key")
            assert [line["id"] for line in lines] == ids
    assert "no column 'id'" in error_of("langid", "--input", tmp_path / "rows.csv", "--id-column", "id")
    assert "needs --input" in textlite("langid", "good", "--id-column", "key", status=2).stderr


def test_a_file_as_one_text(tmp_path):
    text = "Zoë saw it.\r\n\r\nAda lives in Paris.\n"
    plain, wide, packed = tmp_path / "a.txt", tmp_path / "b.txt", tmp_path / "c.txt.gz"
    plain.write_bytes(text.encode("utf-8-sig"))
    wide.write_bytes(text.encode("utf-16"))
    packed.write_bytes(gzip.compress(text.encode()))
    flags = [word for path in (plain, wide, packed) for word in ("--text-file", path)]
    for command in (["run", FILES / "tagger.tflite"], ["langid"]):
        assert json_lines(*command, *flags) == json_lines(*command, text.rstrip()) * 3
    ask = ["run", FILES / "answerer.tflite", "who", "--always-answer"]
    assert json_lines(*ask, "--context-file", plain) == json_lines(*ask, "--context", text)
    assert json_lines(*ask, "--context-file", "-", stdin=text) == json_lines(*ask, "--context", text)
    for name in (plain, "absent.txt"):
        assert "--context-file" in textlite(*ask, "--context", name, status=2).stderr


def test_a_misspelt_prompt_is_an_error():
    model = FILES / "embedder_with_prompts.tflite"
    assert "no prompt named 'qeury' (it has" in error_of("run", model, "good", "--prompt", "qeury")
    assert json_lines("run", model, "good", "--prompt", "查询：")


def test_gzip(tmp_path):
    texts = [f"{text} {row}" for row, (text, _) in enumerate(tickets(3000))]
    content = write_csv(tmp_path / "rows.csv", [(text, "a") for text in texts]).read_bytes()
    members = gzip.compress(content[:70_000]) + gzip.compress(content[70_000:])
    path = tmp_path / "rows.csv.gz"
    path.write_bytes(members)
    assert texts_read(path) == texts_read("-", stdin=members) == texts
    for damaged, message in [(members[:-9], "cut short"), (members[:-8] + bytes(8), "damaged")]:
        path.write_bytes(damaged)
        assert f"the gzip file is {message}" in error_of("tokenize", CLASSIFIER, "--input", path)


def test_a_gzip_bomb_is_refused(tmp_path):
    (tmp_path / "bomb.gz").write_bytes(gzip.compress(b"a" * (1 << 20)) * 2000)
    assert "64 MiB plus 100 times its size" in error_of("langid", "--text-file", tmp_path / "bomb.gz")


def test_a_binary_file_is_named_whatever_it_is_called(tmp_path):
    with zipfile.ZipFile(tmp_path / "workbook.csv", "w") as workbook:
        workbook.writestr("xl/workbook.xml", "<workbook/>")
    pd.DataFrame({"text": ["a"]}).to_parquet(tmp_path / "parquet.csv")
    pd.DataFrame({"text": ["a"]}).to_csv(tmp_path / "bzip2.csv", compression="bz2")
    pd.DataFrame({"text": ["a"]}).to_csv(tmp_path / "archive.tar.gz")
    for name, kind in [
        ("workbook.csv", ".xlsx"),
        ("parquet.csv", "Parquet"),
        ("bzip2.csv", "bzip2"),
        ("archive.tar.gz", "tar archive"),
    ]:
        message = error_of("eval", CLASSIFIER, tmp_path / name)
        assert kind in message.split(name)[1] and "encoding" not in message


def test_train_and_eval_find_the_real_classes(tmp_path):
    spellings = {
        "billing": ["bill ing", "bill\u00a0ing", "bill ing", "bill\ning"],
        "login": ["login", "\u200blogin", "Login.", "ｌｏｇｉｎ"],
        "shipping": ["envío", unicodedata.normalize("NFD", "envío")] * 2,
    }
    rows = [(text, spellings[label][row // 3 % 4]) for row, (text, label) in enumerate(tickets(12))]
    rows += [("no label", missing) for missing in ["NA", "#N/A", "nan", "NULL"]] + [("Total", 16)]
    labels, counts, warnings = trained(write_csv(tmp_path / "rows.csv", rows), tmp_path)
    assert labels == {"bill ing", "login", "envío"} and counts == (12, 12)
    assert "'NA' is taken as a missing label" in warnings and "total" in warnings


def test_quotes_that_may_join_rows_of_one_column_are_pointed_out(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text('text\n"great film\nawful\nthe end"\nbad\n')
    process = textlite("run", FILES / "classifier.tflite", "--input", path, "--json")
    assert process.stdout.count("\n") == 2 and "line 2: quotes make one text of 3 lines" in process.stderr


def test_na_among_regions_is_a_label(tmp_path):
    regions = {"billing": "EU", "login": "NA", "shipping": "APAC"}
    data = write_csv(tmp_path / "rows.csv", [(text, regions[label]) for text, label in tickets(12)])
    labels, counts, warnings = trained(data, tmp_path)
    assert labels == set(regions.values()) and counts == (12, 12) and "'NA' is taken as a label" in warnings


@pytest.mark.parametrize("write_list", [ascii, json.dumps])
def test_escapes_in_a_list_of_labels(tmp_path, write_list):
    names = {"billing": "café 😀", "login": 'it\'s "模型"', "shipping": "a\\b"}
    rows = [(text, write_list([names[topic]])) for text, topic in tickets()]
    textlite("train", write_csv(tmp_path / "rows.csv", rows), tmp_path / "model.tflite")
    (answer,) = json_lines("run", tmp_path / "model.tflite", "invoice", "--top-k", 3)
    assert {entry["label"] for entry in answer["labels"]} == set(names.values())


def test_multi_hot_labels(tmp_path):
    rows = {
        "card was charged twice": [1, 0, 0],
        "parcel is late": [0, 1, 0],
        "cannot log in": [0, 0, 1],
        "charged but parcel is late": [1, 1, 0],
    }
    data = tmp_path / "rows.jsonl"
    data.write_text("".join(json.dumps({"text": text, "labels": hot}) + "\n" for text, hot in rows.items()))
    assert trained(data, tmp_path)[:2] == ({"0", "1", "2"}, (4, 4))
    (score,) = json_lines("eval", tmp_path / "model.tflite", data)
    assert [label["support"] for label in score["labels"]] == [2, 2, 1]


def test_training_never_reads_the_test_folder(tmp_path):
    for row, (text, label) in enumerate(tickets(15)):
        folder = tmp_path / "data" / ("train" if row < 9 else "test") / label
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{row}.txt").write_text(text)
    assert trained(tmp_path / "data", tmp_path)[:2] == (TOPICS, (9, 6))
