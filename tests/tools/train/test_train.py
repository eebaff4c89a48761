import random
import re
import signal
import string
import subprocess

import pytest
from support import mediapipe_tasks
from support.checkpoints import write_sentence_model
from support.cli import BINARY, error_of, textlite
from support.corpora import FILLER, ODD_TEXTS, TOPICS, sentence, tickets, write_csv
from support.exports import export
from support.trained import accuracy, assert_same_everywhere, best_labels, scores, train


def test_the_file_depends_on_the_seed_and_not_on_threads(tmp_path):
    data = write_csv(tmp_path / "data.csv", tickets(60))
    files = []
    for flags in [["--threads", 1], ["--threads", 3], ["--seed", 5]]:
        textlite("train", data, tmp_path / "model.tflite", *flags)
        files.append((tmp_path / "model.tflite").read_bytes())
    assert files[0] == files[1] != files[2]


def test_max_size(tmp_path):
    model, summary = train(tmp_path, tickets(), "--max-size", "16 kB")
    assert summary["bytes"] == model.stat().st_size <= 16_000
    assert accuracy(model, tickets(60, seed=1)) > 0.9
    message = error_of("train", tmp_path / "data.csv", model, "--max-size", "1kB")
    least = re.search(r"--max-size of at least (\d+kB)", message)[1]
    assert model.stat().st_size == summary["bytes"]
    assert train(tmp_path, tickets(), "--max-size", least)[1]["bytes"] <= 1000 * int(least[:-2])


@pytest.mark.parametrize(
    ("unit", "flags"),
    [
        ("words", ["--none-label", "other"]),
        pytest.param("characters", [], marks=pytest.mark.unsanitized),
    ],
)
def test_very_many_labels_get_an_index(tmp_path, unit, flags):
    generator = random.Random(0)
    words = [
        "".join(generator.choices(string.ascii_lowercase, k=generator.randint(3, 15))) for _ in range(9000)
    ]
    space = " " if unit == "words" else ""

    def rows(count):
        for row in range(count):
            label = row % 2001
            yield (
                space.join(generator.sample(words[3 * label :][:3], 2) + generator.sample(words, 1)),
                f"t{label}",
            )

    model, summary = train(tmp_path, list(rows(3 * 2001)), "--max-size", "1MB", *flags)
    assert (summary["ngrams"]["kind"], summary["ngrams"]["unit"]) == ("index", unit)
    assert model.stat().st_size <= 1_000_000
    fresh = list(rows(50))
    assert accuracy(model, fresh) > 0.8
    assert_same_everywhere(model, [fresh[0][0], fresh[1][0].upper() + "?", ODD_TEXTS[1], ""])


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


def test_several_labels_a_row(tmp_path):
    generator = random.Random(0)
    choices = [generator.sample(list(TOPICS), generator.choice([1, 2])) for _ in range(120)]
    model, summary = train(tmp_path, [(sentence(generator, *topics), "|".join(topics)) for topics in choices])
    assert summary["multi_label"] and summary["label_count"] == 3 and summary["validation"]["metric"] == "f1"
    texts = [sentence(generator, "billing", "login")]
    assert {label for label, score in scores(model, texts)[0].items() if score > 0.5} == {"billing", "login"}
    assert_same_everywhere(model, texts)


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


def test_a_file_as_the_encoder_and_one_row_a_label(tmp_path):
    checkpoint = write_sentence_model(tmp_path / "encoder")
    encoder = export(checkpoint, tmp_path / "encoder.tflite")
    words = ["the", "film", "is", "very", "good", "bad"]
    rows = [
        (f"{first} {second}", f"{first}-{second}") for i, first in enumerate(words) for second in words[i:]
    ]
    expected = scores(train(tmp_path, rows, "--encoder", checkpoint)[0], words)
    model, summary = train(tmp_path, rows, "--encoder", encoder)
    assert summary["label_count"] == 21 and summary["runs_on"] == {"litert": True, "mediapipe": True}
    assert scores(model, words) == expected
    assert accuracy(model, rows) == 1
    assert list(mediapipe_tasks.classify(model, ["good bad"])[0])[:1] == best_labels(model, ["good bad"])

    data, output = tmp_path / "data.csv", tmp_path / "out.tflite"
    assert "give --encoder" in error_of("train", data, output)
    assert "is for text-classification" in error_of("train", data, output, "--encoder", model)
    assert "one of the inputs" in textlite("train", data, encoder, "--encoder", encoder, status=2).stderr
    half = export(checkpoint, tmp_path / "half.tflite", "--quantize", "fp16")
    assert accuracy(train(tmp_path, rows, "--encoder", half)[0], rows) == 1
    assert (
        "already" in textlite("train", data, output, "--encoder", half, "--quantize", "int4", status=2).stderr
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
        (b"sentence1,sentence2,label\na,b,x\n", "only a tuned --encoder reads a pair"),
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
