"""`textlite metadata`, against MediaPipe's golden JSON and MediaPipe itself."""

import functools
import json
import shutil
import tempfile
import zipfile
from pathlib import Path

import pytest
from PIL import Image
from support import mediapipe_tasks
from support.checkpoints import TOKENS, write_checkpoint
from support.cli import error_of, json_lines, scores_by_label, textlite
from support.data import shared
from support.exports import export
from support.litert import read_model, write_model
from support.metadata import metadata_entries, packed_files, read_metadata
from support.small_graphs import MODEL_MAKER_NAMES, bag_of_tokens, mean_colour

PATTERN = r"[^\w\']+"
TEXTS = ["What a waste of my time.", "it's a charming and often affecting journey", "Café ÉCOLE 東京", ""]


def upstream(name):
    return shared("models/tflite/mediapipe_data") / name


def golden(name):
    return json.loads(upstream(f"{name}.json").read_text())


@functools.cache
def generated():
    folder = tempfile.TemporaryDirectory()
    words = ["<PAD>", "<START>", "<UNKNOWN>", "great", "worst", "a", "waste", "of", "my", "time", "charming"]
    (Path(folder.name) / "words.txt").write_text("".join(f"{word} {id}\n" for id, word in enumerate(words)))
    (Path(folder.name) / "vocab.txt").write_text("\n".join(TOKENS))
    (Path(folder.name) / "moods.txt").write_text("Negative\nPositive\n")
    bag_of_tokens(Path(folder.name) / "words.tflite", names=["ids"], rows=20)
    return folder


def data(name):
    return Path(generated().name) / name


def word_model():
    return data("words.tflite")


def described_word_model(path, *flags):
    textlite("metadata", word_model(), path, *regex_flags(), *flags)
    return path


def regex_flags(vocabulary=None, labels=None):
    return [
        "--regex",
        PATTERN,
        "--vocab",
        vocabulary or data("words.txt"),
        "--labels",
        labels or data("moods.txt"),
    ]


def our_scores(model, texts):
    return [scores_by_label(line) for line in json_lines("run", model, *texts)]


def expect_mediapipe_to_agree(model, texts=TEXTS):
    theirs = mediapipe_tasks.classify(model, texts)
    assert our_scores(model, texts) == [pytest.approx(scores, abs=1e-5) for scores in theirs]
    return theirs


@pytest.mark.models
def test_regex_golden(tmp_path):
    source = shared("models/tflite/text/movie_review_no_metadata.tflite")
    flags = regex_flags(upstream("regex_vocab.txt"), upstream("movie_review_labels.txt"))
    assert json_lines("metadata", source, tmp_path / "out.tflite", *flags) == [golden("movie_review")]
    assert expect_mediapipe_to_agree(tmp_path / "out.tflite")[0].keys() == {"Negative", "Positive"}


def tokenizer_flags(kind, folder):
    if kind == "bert_tokenizer":
        return ["--bert-vocab", upstream("mobilebert_vocab.txt")]
    return [
        "--sentencepiece",
        shutil.copy(shared("data/tokenizers/albert/spiece.model"), folder / "30k-clean.model"),
    ]


@pytest.mark.models
@pytest.mark.parametrize("kind", ["bert_tokenizer", "sentence_piece"])
def test_bert_golden(kind, tmp_path):
    flags = [*tokenizer_flags(kind, tmp_path), "--labels", upstream("movie_review_labels.txt")]
    written = json_lines("metadata", bag_of_tokens(tmp_path / "in.tflite"), tmp_path / "out.tflite", *flags)
    assert written == [golden(f"bert_text_classifier_with_{kind}")]
    usual = expect_mediapipe_to_agree(tmp_path / "out.tflite")

    other = bag_of_tokens(tmp_path / "other.tflite", order=(2, 0, 1), names=["i", "s", "m"])
    textlite("metadata", other, other, *flags, "--ids_name", "i", "--mask-name", "m", "--segment-name", "s")
    assert expect_mediapipe_to_agree(other) == usual


@pytest.mark.models
@pytest.mark.parametrize(
    "model, expected", [("float", "mobilenet_v2_1.0_224"), ("uint8", "mobilenet_v2_1.0_224_quant")]
)
def test_image_golden(model, expected, tmp_path):
    # Upstream's file stops short of the classes, which MediaPipe's writer lets pass and its runtime does not.
    (tmp_path / "scores.txt").write_text(upstream("score_calibration.txt").read_text() + "\n" * 1001)
    flags = [
        "--mean",
        127.5,
        "--std",
        127.5,
        "--labels",
        upstream("labels.txt"),
        "--score-calibration",
        tmp_path / "scores.txt",
    ]
    source = shared(f"models/tflite/other/mobilenet_v1_025_toco_{model}.tflite")
    written = json_lines(
        "metadata",
        source,
        tmp_path / "out.tflite",
        *flags,
        "--score-transform",
        "log",
        "--default-score",
        0.2,
    )
    assert written == [golden(expected)]


@pytest.mark.models
def test_shows_what_upstream_shows():
    model = shared("models/tflite/text/avgword_regex_classifier.tflite")
    assert json_lines("metadata", model) == [golden("test_model_nl_classifier_with_regex_tokenizer")]
    assert PATTERN in textlite("metadata", model).stdout


def test_words_and_the_line_that_says_where_they_run(tmp_path):
    output = textlite("metadata", word_model(), tmp_path / "out.tflite", *regex_flags()).stdout
    assert PATTERN in output and "stock LiteRT from 1.0" in output and "stock MediaPipe" in output
    assert expect_mediapipe_to_agree(tmp_path / "out.tflite")[0].keys() == {"Negative", "Positive"}


def test_bert_inputs_in_any_order(tmp_path):
    flags = ["--bert-vocab", data("vocab.txt"), "--labels", data("moods.txt")]
    usual = bag_of_tokens(tmp_path / "usual.tflite", rows=len(TOKENS))
    other = bag_of_tokens(tmp_path / "other.tflite", order=(2, 0, 1), names=["i", "s", "m"], rows=len(TOKENS))
    textlite("metadata", usual, usual, *flags)
    textlite("metadata", other, other, *flags, "--ids_name", "i", "--mask-name", "m", "--segment-name", "s")
    assert expect_mediapipe_to_agree(other) == expect_mediapipe_to_agree(usual)


def test_a_picture_model(tmp_path):
    model, picture = mean_colour(tmp_path / "model.tflite"), tmp_path / "picture.png"
    (tmp_path / "colours.txt").write_text("red\ngreen\nblue\n")
    textlite("metadata", model, model, "--mean", 127.5, "--std", 127.5, "--labels", tmp_path / "colours.txt")
    Image.new("RGB", (50, 40), "teal").save(picture)
    (expected,) = mediapipe_tasks.classify_images(model, [picture])
    assert scores_by_label(json_lines("run", model, "--image", picture)[0]) == pytest.approx(
        expected, abs=1e-4
    )


WORD_INDEX = {"<OOV>": 1, "turn": 2, "flash": 3, "don't": 4, "école": 5, "rare": 20}


@pytest.mark.parametrize(
    "saved",
    [
        WORD_INDEX,
        {str(index): word for word, index in WORD_INDEX.items()},
        ["", "[UNK]", "turn", "flash", "don't", "école"],
        {
            "class_name": "Tokenizer",
            "config": {"oov_token": "<OOV>", "num_words": 6, "word_index": json.dumps(WORD_INDEX)},
        },
    ],
)
def test_a_keras_word_index(saved, tmp_path):
    model = tmp_path / "model.tflite"
    (tmp_path / "words.json").write_text(json.dumps(saved, indent=1))
    textlite(
        "metadata", word_model(), model, "--vocab", tmp_path / "words.json", "--labels", data("moods.txt")
    )
    lines = json_lines("tokenize", model, "Turn Flash", "DON'T turn-on\tthe (rare) École!")
    assert [line["ids"] for line in lines] == [[2, 3], [4, 2, 1, 1, 1, 5]]
    mixed, lowered = expect_mediapipe_to_agree(model, ["Turn FLASH", "turn flash"])
    assert mixed == lowered != mediapipe_tasks.classify(model, ["other words"])[0]


@pytest.mark.parametrize(
    "saved",
    [["off", "on"], {"on": 1, "off": 0}, {"1": "on", "0": "off"}, {"id2label": {"0": "off", "1": "on"}}],
)
def test_labels_in_json(saved, tmp_path):
    (tmp_path / "labels.json").write_text(json.dumps(saved, indent=1))
    textlite("metadata", word_model(), tmp_path / "out.tflite", *regex_flags(labels=tmp_path / "labels.json"))
    assert packed_files(tmp_path / "out.tflite")["labels.txt"] == b"off\non\n"


def test_labels_in_brackets_are_not_json(tmp_path):
    (tmp_path / "names.txt").write_text("[none]\n[some]\n")
    textlite("metadata", word_model(), tmp_path / "out.tflite", *regex_flags(labels=tmp_path / "names.txt"))
    assert packed_files(tmp_path / "out.tflite")["labels.txt"] == b"[none]\n[some]\n"


@pytest.mark.parametrize("transform", ["identity", "log", "inverse-logistic"])
def test_score_calibration(transform, tmp_path):
    (tmp_path / "scores.csv").write_bytes(b"0.9, 2.5, -0.5\r\n0.8,1.5,0.25,0.45\r\n")
    flags = [
        "--score-calibration",
        tmp_path / "scores.csv",
        "--score-transform",
        transform,
        "--default-score",
        0.125,
    ]
    textlite("metadata", word_model(), tmp_path / "out.tflite", *regex_flags(), *flags)
    positives = [
        scores["Positive"]
        for scores in expect_mediapipe_to_agree(
            tmp_path / "out.tflite", [*TEXTS, "great " * 50, "worst " * 50]
        )
    ]
    assert 0.125 in positives and len(set(positives)) > 1


@pytest.mark.parametrize("saved", ['"0.9","2","-1",""\n,,,\n', "0,9;2;-1;\n;;;\n;;;\n", "0.9\t2\t-1\n\n"])
def test_calibration_from_a_spreadsheet(saved, tmp_path):
    (tmp_path / "scores.csv").write_text(saved)
    flags = [*regex_flags(), "--score-calibration", tmp_path / "scores.csv"]
    textlite("metadata", word_model(), tmp_path / "out.tflite", *flags)
    assert packed_files(tmp_path / "out.tflite")["score_calibration.txt"] == b"0.9,2,-1\n"


def test_locales_and_general_information(tmp_path):
    (tmp_path / "fr.txt").write_text("Négatif\nPositif\n")
    (tmp_path / "NOTICE").write_text("Thanks.")
    flags = [
        "--labels",
        f"fr={tmp_path / 'fr.txt'}",
        "--name",
        "Critiques",
        "--description",
        "Über films",
        "--author",
        "Ada",
    ]
    flags += [
        "--license",
        "MIT",
        "--model-version",
        "v2",
        "--min-parser-version",
        "1.4.0",
        "--pack",
        tmp_path / "NOTICE",
    ]
    textlite(
        "metadata", word_model(), tmp_path / "out.tflite", *regex_flags(), *flags, "--score-threshold", 0.5
    )

    info = read_metadata(tmp_path / "out.tflite")
    texts = [info.name, info.description, info.author, info.license, info.version, info.minParserVersion]
    assert [text.decode() for text in texts] == ["Critiques", "Über films", "Ada", "MIT", "v2", "1.4.0"]
    files = info.subgraphMetadata[0].outputTensorMetadata[0].associatedFiles
    assert [(file.name, file.locale) for file in files] == [(b"labels.txt", None), (b"labels_fr.txt", b"fr")]
    packed = packed_files(tmp_path / "out.tflite")
    assert packed["labels_fr.txt"].decode() == "Négatif\nPositif\n" and packed["NOTICE"] == b"Thanks."
    assert len(mediapipe_tasks.classify(tmp_path / "out.tflite", TEXTS[:1])[0]) == 1


def test_a_second_run_replaces(tmp_path):
    model = tmp_path / "model.tflite"
    textlite("metadata", word_model(), model, *regex_flags())
    once = model.read_bytes()
    other_vocabulary = shutil.copy(data("words.txt"), tmp_path / "other.txt")
    textlite("metadata", model, model, *regex_flags(other_vocabulary), "--name", "Other")
    assert packed_files(model).keys() == {"other.txt", "labels.txt"}
    textlite("metadata", model, model, *regex_flags())
    assert model.read_bytes() == once
    assert [name for name, _ in metadata_entries(model)].count("TFLITE_METADATA") == 1


def test_labels_alone_keep_the_rest(tmp_path):
    source, model = (
        described_word_model(tmp_path / "source.tflite", "--author", "Ada"),
        tmp_path / "model.tflite",
    )
    (tmp_path / "new.txt").write_text("down\nup\n")
    textlite("metadata", source, model, "--labels", tmp_path / "new.txt")
    assert read_metadata(model).author == b"Ada"
    assert expect_mediapipe_to_agree(model)[0]["down"] == expect_mediapipe_to_agree(source)[0]["Negative"]

    (tmp_path / "fr.txt").write_text("bas\nhaut\n")
    for _ in range(2):
        textlite("metadata", model, model, "--labels", f"fr={tmp_path / 'fr.txt'}")
    files = read_metadata(model).subgraphMetadata[0].outputTensorMetadata[0].associatedFiles
    assert [packed_files(model)[file.name.decode()] for file in files] == [b"down\nup\n", b"bas\nhaut\n"]


def test_an_embedder_needs_no_labels(tmp_path):
    model = tmp_path / "model.tflite"
    textlite("metadata", word_model(), model, *regex_flags()[:4], "--task", "feature-extraction")
    (scores,) = mediapipe_tasks.classify(described_word_model(tmp_path / "classifier.tflite"), TEXTS[:1])
    assert packed_files(model).keys() == {"words.txt"}
    assert mediapipe_tasks.embed(model, TEXTS[:1]) == [[scores["Negative"], scores["Positive"]]]


def test_an_exports_own_vocabulary_keeps_its_exact_tokenizer(tmp_path):
    model = export(write_checkpoint(tmp_path / "bert"), tmp_path / "model.tflite")
    names = ["--ids-name", "input_ids", "--mask-name", "attention_mask", "--segment-name", "token_type_ids"]
    assert (
        "other answers"
        in textlite("metadata", model, model, "--bert-vocab", data("vocab.txt"), *names).stderr
    )
    assert json_lines("tokenize", model, "é")[0]["tokens"] == ["[CLS]", "e", "[SEP]"]


def test_an_export_keeps_both_copies_in_step(tmp_path):
    model = export(write_checkpoint(tmp_path / "bert"), tmp_path / "model.tflite")
    (tmp_path / "labels.txt").write_text("x\ny\nz\n")
    swapped = [{"good": "bad", "bad": "good"}.get(token, token) for token in TOKENS]
    (tmp_path / "vocab.txt").write_text("\n".join(swapped))
    (before,) = our_scores(model, ["good film"])
    names = ["--ids-name", "input_ids", "--mask-name", "attention_mask", "--segment-name", "token_type_ids"]
    textlite(
        "metadata",
        model,
        model,
        "--labels",
        tmp_path / "labels.txt",
        "--bert-vocab",
        tmp_path / "vocab.txt",
        *names,
    )
    (after,) = expect_mediapipe_to_agree(model, ["bad film"])
    assert [after[label] for label in "xyz"] == pytest.approx(
        [before[label] for label in ["bad", "fair", "good"]], abs=1e-5
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_from_windows(encoding, tmp_path):
    def as_windows_saves(name):
        lines = data(name).read_text().split("\n")
        (tmp_path / name).write_bytes("\r\n".join([*lines, "", ""]).encode(encoding))
        return tmp_path / name

    def written(source, *flags):
        textlite("metadata", source, tmp_path / "out.tflite", *flags)
        return (tmp_path / "out.tflite").read_bytes()

    saved = regex_flags(as_windows_saves("words.txt"), as_windows_saves("moods.txt"))
    assert written(word_model(), *saved) == written(word_model(), *regex_flags())
    bert, name = bag_of_tokens(tmp_path / "in.tflite"), "vocab.txt"
    assert written(bert, "--bert-vocab", as_windows_saves(name)) == written(bert, "--bert-vocab", data(name))


def test_extracted_files_stay_in_their_folder(tmp_path):
    model = described_word_model(tmp_path / "model.tflite")
    with zipfile.ZipFile(model, "a") as archive:
        archive.writestr("../escaped.txt", "text")
    textlite("metadata", model, "--extract", tmp_path / "new" / "folder")
    extracted = {path.name: path.read_bytes() for path in (tmp_path / "new" / "folder").iterdir()}
    assert [json.loads(extracted.pop("metadata.json"))] == json_lines("metadata", model)
    assert sorted(extracted.values()) == sorted(packed_files(model).values())
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["folder"]


def test_extracted_files_have_names_that_windows_and_macos_keep_apart(tmp_path):
    model = described_word_model(tmp_path / "model.tflite")
    with zipfile.ZipFile(model, "a") as archive:
        for name in ["C:a.txt", "nul.txt", "COM1", "b.txt", "B.TXT", "b.txt."]:
            archive.writestr(name, name)
    textlite("metadata", model, "--extract", tmp_path / "folder")
    names = [path.name.lower() for path in (tmp_path / "folder").iterdir()]
    assert len(set(names)) == len(packed_files(model)) + 1
    assert {"c_a.txt", "_nul.txt", "_com1", "b.txt", "b.txt._"} <= set(names)


BAD_FILES = [
    ("regex", "--labels", "a\nb\nc\n", ["bad.txt has 3 labels", "2 classes"]),
    ("regex", "--labels", "\n", ["bad.txt is empty"]),
    ("regex", "--vocab", "<PAD> 0\nthe 1\n", ["bad.txt", "no <UNKNOWN>"]),
    ("regex", "--vocab", "<PAD> 0\n<UNKNOWN> 1\nfar 20000\n", ["20001 entries", "20 rows"]),
    ("regex", "--vocab", "<PAD> 0\nthe\n", ["bad.txt, line 2", "its id"]),
    ("regex", "--vocab", '{"a": 1.5}', ["bad.txt", '"a"', "index"]),
    ("regex", "--vocab", "{}", ["bad.txt", "no words"]),
    ("regex", "--labels", '{"a": 1, "b": 2}', ["bad.txt", "0, 1, 2"]),
    ("regex", "--score-calibration", "1,1,0\n", ["bad.txt has 1 lines", "2 classes"]),
    ("regex", "--score-calibration", "1,1,0\n1,x,0\n", ["bad.txt: line 2", "'x' is not a number"]),
    ("bert", "--bert-vocab", "[PAD]\n[UNK]\nthe\n", ["lacks [CLS] and [SEP]"]),
    (
        "bert",
        "--bert-vocab",
        "[UNK]\n[CLS]\n[SEP]\n" + "\n".join(map(str, range(8))),
        ["11 entries", "10 rows"],
    ),
    ("bert", "--bert-vocab", "[UNK]\n\n[CLS]\n[SEP]\n", ["bad.txt, line 2", "empty"]),
    ("bert", "--sentencepiece", "not a model", ["bad.txt", "SentencePiece"]),
]


@pytest.mark.parametrize("kind, flag, contents, words", BAD_FILES)
def test_bad_files_are_named_and_the_input_is_unharmed(kind, flag, contents, words, tmp_path):
    model, flags = tmp_path / "model.tflite", {}
    if kind == "regex":
        shutil.copy(word_model(), model)
        flags = {"--regex": PATTERN, "--vocab": data("words.txt")}
    else:
        bag_of_tokens(model, rows=10)
    (tmp_path / "bad.txt").write_text(contents)
    flags[flag] = tmp_path / "bad.txt"
    before = model.read_bytes()
    error = error_of("metadata", model, model, *(word for pair in flags.items() for word in pair))
    assert all(word in error for word in words), error
    assert model.read_bytes() == before and len(list(tmp_path.iterdir())) == 2


def test_other_bad_input(tmp_path):
    bert, out = bag_of_tokens(tmp_path / "in.tflite"), tmp_path / "out.tflite"
    error = error_of("metadata", bert, out, "--bert-vocab", data("vocab.txt"), "--mask-name", "nope")
    assert all(name in error for name in ["nope", *MODEL_MAKER_NAMES])
    assert "[a-" in error_of("metadata", word_model(), out, "--regex", "[a-", "--vocab", data("words.txt"))
    assert "has 3" in error_of("metadata", bert, out, *regex_flags())
    assert "--regex" in error_of("metadata", word_model(), out, "--bert-vocab", data("vocab.txt"))
    namesake = shutil.copy(data("words.txt"), tmp_path / "labels.txt")
    assert "both be packed as labels.txt" in error_of("metadata", word_model(), out, *regex_flags(namesake))
    assert "no MediaPipe metadata" in error_of("metadata", word_model())
    for flags in [
        ["--regex", PATTERN],
        ["--vocab", data("words.txt")],
        ["--mean", 1],
        ["--bert-vocab", "v", "--sentencepiece", "m"],
    ]:
        textlite("metadata", bert, out, *flags, status=2)
    assert "IN OUT" in textlite("metadata", bert, "--name", "x", status=2).stderr
    assert not out.exists()


def test_warns_where_mediapipe_will_refuse_the_result(tmp_path):
    graph = read_model(word_model())
    graph.operatorCodes[-1].builtinCode = graph.operatorCodes[-1].deprecatedBuiltinCode = 32
    graph.subgraphs[0].operators[-1].builtinOptions = None
    graph.subgraphs[0].operators[-1].builtinOptionsType = 0
    graph.operatorCodes[-1].customCode = "MyOperator"
    model = write_model(graph, tmp_path / "in.tflite")
    assert "MyOperator" in textlite("metadata", model, tmp_path / "out.tflite", *regex_flags()).stderr
