import random
import re
import signal
import string
import subprocess
import unicodedata
import zipfile

import pytest
from support import mediapipe_tasks
from support.checkpoints import write_sentence_model
from support.cli import BINARY, ROOT, error_of, json_lines, scores_by_label, textlite
from support.corpora import FILLER, TOPICS, sentence, tickets, write_csv
from support.litert import run_litert

TARGETS = ["mediapipe", "litert"]
ODD_TEXTS = [
    "My PARCEL wasn't at the Address!",
    "refund 12,50 € 😀 ÉTÉ straße Ελλάδα 快递 ꭰᎠ é",
    "password",
    "12345",
    "invoice " * 300,
]


def train(folder, rows, *flags):
    model = folder / "model.tflite"
    return model, json_lines("train", write_csv(folder / "data.csv", rows), model, "--threads", 1, *flags)[0]


def scores(model, texts):
    answers = json_lines("run", model, "--top-k", 0, "--input", "-", stdin="\n".join(texts))
    return [scores_by_label(answer) for answer in answers]


def accuracy(model, rows):
    answers = scores(model, [text for text, _ in rows])
    right = [max(answer, key=answer.get) == label for answer, (_, label) in zip(answers, rows, strict=True)]
    return sum(right) / len(rows)


def regex_ids(model, text, length):
    """MediaPipe's regex preprocessor, for texts in which Python's word characters are the pattern's."""
    lines = zipfile.ZipFile(model).read("vocab.txt").decode().splitlines()
    ids = {token: int(number) for token, number in (line.split(" ") for line in lines)}
    words = [ids.get(word, ids["<UNKNOWN>"]) for word in re.findall(r"[\w']+", text)]
    return [ids["<START>"], *words, *[ids["<PAD>"]] * length][:length]


def assert_same_scores(ours, theirs):
    for own, other in zip(ours, theirs, strict=True):
        assert own == pytest.approx(other, abs=1e-5)


@pytest.mark.parametrize("quantize", ["auto", "int8", "int4"])
@pytest.mark.parametrize("target", TARGETS)
def test_stock_runtimes_give_our_scores(tmp_path, target, quantize):
    model, summary = train(tmp_path, tickets(60), "--target", target, "--quantize", quantize)
    assert summary["runs_on"] == {"litert": target == "litert", "mediapipe": True}
    assert summary["ngrams"]["bits"] == {"int8": 8, "int4": 4}.get(quantize, summary["ngrams"]["bits"])
    assert accuracy(model, tickets(60, seed=1)) > 0.9
    assert_same_scores(scores(model, ODD_TEXTS), mediapipe_tasks.classify(model, ODD_TEXTS))
    if target == "litert":
        texts = [ODD_TEXTS[0], ODD_TEXTS[-1]]
        outputs = [run_litert(model, {"input_ids": [regex_ids(model, text, 32)]}) for text in texts]
        theirs = [dict(zip(TOPICS, output["probability"][0], strict=True)) for output in outputs]
        assert_same_scores(scores(model, texts), theirs)


@pytest.mark.unsanitized
@pytest.mark.parametrize("target", TARGETS)
def test_pruned_tables_under_a_size_run_in_mediapipe(tmp_path, target):
    generator = random.Random(0)

    def words(count):
        return ["".join(generator.choices(string.ascii_lowercase, k=6)) for _ in range(count)]

    # Most n-grams occur once, and are not worth a row.
    keys = [words(2) for _ in range(14)]
    rows = [(" ".join(words(2) + keys[row % 14] + words(1)), f"t{row % 14}") for row in range(140)]
    model, summary = train(tmp_path, rows, "--target", target, "--quantize", "int8")
    assert summary["ngrams"]["pruned"]
    assert_same_scores(scores(model, ODD_TEXTS), mediapipe_tasks.classify(model, ODD_TEXTS))


def test_the_tables_run_as_one_step_with_the_same_scores():
    model = ROOT / "src" / "device" / "langid" / "languages.tflite"
    assert "fused n-gram embedding" in textlite("bench", model, "--profile", "--seconds", 0.01).stdout
    fused, plain = (json_lines("run", model, ODD_TEXTS[1], env={"TEXTLITE_FUSE": switch}) for switch in "10")
    assert fused == plain


def test_the_file_depends_on_the_seed_and_not_on_threads(tmp_path):
    data = write_csv(tmp_path / "data.csv", tickets(60))
    files = []
    for flags in [["--threads", 1], ["--threads", 3], ["--seed", 5]]:
        textlite("train", data, tmp_path / "model.tflite", *flags)
        files.append((tmp_path / "model.tflite").read_bytes())
    assert files[0] == files[1] != files[2]


@pytest.mark.parametrize("target", TARGETS)
def test_max_size(tmp_path, target):
    model, summary = train(tmp_path, tickets(), "--target", target, "--max-size", "16 kB")
    assert summary["bytes"] == model.stat().st_size <= 16_000
    assert accuracy(model, tickets(60, seed=1)) > 0.9
    message = error_of("train", tmp_path / "data.csv", model, "--target", target, "--max-size", "1kB")
    least = re.search(r"--max-size of at least (\d+kB)", message)[1]
    assert model.stat().st_size == summary["bytes"]
    assert train(tmp_path, tickets(), "--target", target, "--max-size", least)[1]["bytes"] <= 1000 * int(
        least[:-2]
    )


def test_text_without_spaces(tmp_path):
    words = {
        "food": ["米饭", "面条", "饺子", "好吃", "餐厅", "厨师"],
        "travel": ["火车", "飞机", "酒店", "旅游", "车票", "行李"],
    }
    generator = random.Random(0)

    def rows():
        filler = list("我你他的了是在很不这今天")
        return [
            (
                "".join(
                    generator.sample(filler, 3)
                    + generator.sample(words[label], 2)
                    + generator.sample(filler, 3)
                ),
                label,
            )
            for label in list(words) * 40
        ]

    model, _ = train(tmp_path, rows())
    assert accuracy(model, rows()) > 0.95
    assert "--target mediapipe" in error_of("train", tmp_path / "data.csv", model, "--target", "litert")


def test_rare_label_is_found(tmp_path):
    generator = random.Random(0)
    rows = [(sentence(generator, topic), topic) for topic in ["billing"] * 400 + ["login"] * 8]
    model, _ = train(tmp_path, rows)
    assert accuracy(model, [(sentence(generator, "login"), "login") for _ in range(40)]) > 0.9


def test_the_end_of_a_long_document_is_read(tmp_path):
    generator = random.Random(0)
    opening = " ".join(generator.choices(FILLER.split(), k=300))
    model, _ = train(tmp_path, [(f"{opening} {text}", label) for text, label in tickets(24)])
    texts = [f"{opening} {TOPICS[topic]}" for topic in TOPICS]
    assert [next(iter(answer)) for answer in mediapipe_tasks.classify(model, texts)] == list(TOPICS)


@pytest.mark.parametrize("target", TARGETS)
def test_a_cut_is_marked_and_counted(tmp_path, target):
    """The limit is where MediaPipe's scores stop depending on the text's end."""
    model, _ = train(tmp_path, tickets(30), "--target", target)
    opening, ends = ("é" * 1021, "ab") if target == "mediapipe" else ("the " * 30, ["refund", "parcel"])
    whole = [opening + end for end in ends]
    cut = [f"{whole[0]}{' ' * (target == 'litert')}{end}" for end in ends]
    theirs = mediapipe_tasks.classify(model, whole + cut)
    assert theirs[0] != theirs[1] and theirs[2] == theirs[3]
    marks = [line.get("truncated", False) for line in json_lines("run", model, *whole, *cut)]
    assert marks == [False, False, True, True]
    data = write_csv(tmp_path / "test.csv", [(text, "billing") for text in whole + cut])
    assert json_lines("eval", model, data)[0]["truncated_rows"] == 2


@pytest.mark.parametrize("target", TARGETS)
def test_decomposed_accents_read_as_composed_ones(tmp_path, target):
    def decomposed(text):
        return unicodedata.normalize("NFD", text)

    words = {
        "a": ["été", "reçu", "Việt", "한국어", "がぎ", "ёж"],
        "b": ["ete", "recu", "Viet", "하구", "かき", "еж"],
    }
    generator = random.Random(0)
    rows = [(" ".join(generator.sample(words[label], 3)), label) for label in "ab" * 20]
    file = train(tmp_path, rows, "--target", target)[0].read_bytes()
    model, _ = train(tmp_path, [(decomposed(text), label) for text, label in rows], "--target", target)
    assert model.read_bytes() == file

    texts = [*words["a"], "Vie\u0302\u0323t \u212b"]
    expected = mediapipe_tasks.classify(model, [unicodedata.normalize("NFC", text) for text in texts])
    assert_same_scores(scores(model, texts), expected)
    assert_same_scores(scores(model, map(decomposed, texts)), expected)
    in_an_app = mediapipe_tasks.classify(model, [decomposed("été")])
    shown = json_lines("run", model, decomposed("été"), "--tokenizer", "mediapipe")
    assert_same_scores(map(scores_by_label, shown), in_an_app)
    if target == "litert":
        assert_same_scores(in_an_app, expected[:1])


def test_scores_are_calibrated(tmp_path):
    generator = random.Random(0)
    other = {"billing": "login", "login": "billing"}
    rows = [
        (sentence(generator, topic), other[topic] if generator.random() < 0.25 else topic)
        for topic in list(other) * 300
    ]
    model, summary = train(tmp_path, rows)
    fresh = scores(model, [sentence(generator, "billing") for _ in range(200)])
    assert sum(answer["billing"] for answer in fresh) / len(fresh) == pytest.approx(0.75, abs=0.06)
    assert summary["validation"]["value"] == pytest.approx(0.75, abs=0.06)
    assert {(entry["label"], entry["taken_for"]) for entry in summary["validation"]["confusions"]} == set(
        other.items()
    )


def test_repeats_and_fragments_do_not_flatter_the_report(tmp_path):
    generator = random.Random(0)
    rows = []
    for _ in range(80):
        words = ["".join(generator.choices("abcdefghijklmnop", k=6)) for _ in range(4)]
        label = generator.choice("ab")
        rows += [(" ".join(part), label) for part in [words, words, words[1:], words[:2]]]
    validation = train(tmp_path, rows)[1]["validation"]
    assert validation["rows"] == 80 and validation["value"] < 0.7


@pytest.mark.parametrize("target", TARGETS)
def test_several_labels_a_row(tmp_path, target):
    generator = random.Random(0)
    choices = [generator.sample(list(TOPICS), generator.choice([1, 2])) for _ in range(120)]
    model, summary = train(
        tmp_path, [(sentence(generator, *topics), "|".join(topics)) for topics in choices], "--target", target
    )
    assert summary["multi_label"] and summary["label_count"] == 3 and summary["validation"]["metric"] == "f1"
    texts = [sentence(generator, "billing", "login")]
    assert {label for label, score in scores(model, texts)[0].items() if score > 0.5} == {"billing", "login"}
    assert_same_scores(scores(model, texts), mediapipe_tasks.classify(model, texts))


def test_a_head_on_an_encoder(tmp_path):
    encoder = tmp_path / "encoder"
    write_sentence_model(encoder)
    generator = random.Random(0)
    rows = [
        (" ".join(generator.choices(["the", "film", "is", "very"], k=3) + [label] * 2), label)
        for label in ["good", "bad"] * 20
    ]
    model, summary = train(tmp_path, rows, "--encoder", encoder, "--quantize", "fp16")
    assert summary["runs_on"] == {"litert": True, "mediapipe": True}
    assert accuracy(model, rows) > 0.9
    texts = ["this film is good good", "bad movie"]
    for ours, theirs in zip(scores(model, texts), mediapipe_tasks.classify(model, texts), strict=True):
        assert ours == pytest.approx(theirs, abs=1e-3)
    alike = write_csv(tmp_path / "alike.csv", [("the " * 200 + text, label) for text, label in rows])
    assert "opening that they share" in error_of("train", alike, model, "--encoder", encoder)
    assert "--max-size of at least" in error_of(
        "train", tmp_path / "data.csv", model, "--encoder", encoder, "--max-size", "1kB"
    )


def test_a_spreadsheet_with_gaps_and_respelled_labels(tmp_path):
    rows = [(text, label, "", "") for text, label in tickets(30)]
    rows += [("refund;\nplease", "Billing ", "", ""), ("no label here", "", "", ""), ("", "login", "", "")]
    data = write_csv(tmp_path / "data.csv", rows, ("Text", "Category", "", ""), delimiter=";")
    result = textlite("train", data, tmp_path / "model.tflite")
    assert "skipped 2 rows, the first at" in result.stderr and "line 34" in result.stderr
    assert "31 rows, 3 labels, 2 skipped" in result.stdout and "stock MediaPipe" in result.stdout


def test_one_text_a_label_trains_with_a_warning(tmp_path):
    result = textlite(
        "train", "-", tmp_path / "model.tflite", stdin="__label__hot summer sun\n__label__cold winter snow\n"
    )
    assert "not measured" in result.stderr
    assert accuracy(tmp_path / "model.tflite", [("summer", "hot"), ("snow", "cold")]) == 1


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"text,label\na,Yes\nb,yes\n", "only one label"),
        (b"text,label\n", "has no rows"),
        (b"a,b,c\n1,2,3\n", "one of: 'a' (1), 'b' (2), 'c' (3)"),
        (
            b"text,label\na,x\ncaf\xe9,y\n",
            "line 3: this is not UTF-8 text; save the file as UTF-8, or name its encoding with --encoding",
        ),
        (b"text,label\n" + b"".join(b"a,%d\n" % row for row in range(50)), "50 different labels in 50 rows"),
        (b"sentence1,sentence2,label\na,b,x\n", "not a pair"),
    ],
)
def test_bad_data_is_named_and_leaves_no_file(tmp_path, contents, message):
    (tmp_path / "data.csv").write_bytes(contents)
    assert message in error_of("train", tmp_path / "data.csv", tmp_path / "model.tflite")
    assert [path.name for path in tmp_path.iterdir()] == ["data.csv"]


def test_wrong_usage(tmp_path):
    data = write_csv(tmp_path / "data.csv", tickets(6))
    assert "one of the inputs" in textlite("train", data, data, status=2).stderr
    assert "written over" in textlite("train", data, tmp_path / "test.csv", status=2).stderr
    assert (
        "not a size" in textlite("train", data, tmp_path / "m.tflite", "--max-size", "big", status=2).stderr
    )
    assert (
        "int8, int4" in textlite("train", data, tmp_path / "m.tflite", "--quantize", "fp16", status=2).stderr
    )


def test_an_interrupted_run_leaves_the_old_output(tmp_path):
    model = tmp_path / "model.tflite"
    model.write_bytes(b"old")
    # Enough rows that training outlasts any delay of this process.
    rows = [(f"{text} {number:x} " * 4, label) for number, (text, label) in enumerate(tickets(20_000))]
    data = write_csv(tmp_path / "data.csv", [*rows, ("skipped", "")])

    def heed_ctrl_c():  # a shell starts its background jobs with the signal ignored
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(
        [BINARY, "train", data, model], stderr=subprocess.PIPE, preexec_fn=heed_ctrl_c
    ) as process:
        assert b"skipped" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
    assert process.returncode == -signal.SIGINT and model.read_bytes() == b"old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data.csv", "model.tflite"]
