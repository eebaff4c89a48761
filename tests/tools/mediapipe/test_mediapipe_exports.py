"""Exports give textlite's answers in stock MediaPipe, or do not load there."""

import json
import shutil

import numpy as np
import pytest
import sentencepiece
from PIL import Image
from safetensors.numpy import load_file
from support import mediapipe_tasks
from support.checkpoint_cases import FAMILIES, SENTENCES
from support.checkpoints import (
    IMAGE_SIZE,
    TOKENS,
    pictures,
    pytorch_embeddings,
    write_checkpoint,
    write_json,
    write_sentence_model,
    write_weights,
)
from support.cli import ROOT, error_of, json_lines, scores_by_label, textlite
from support.data import hub_checkpoint, shared
from support.exports import export, run_texts
from support.metadata import packed_files, read_metadata
from support.small_tokenizers import train_sentencepiece, write_files
from support.texts import every_character, many_languages, odd_texts, tokenize
from tokenizers import Tokenizer

TEXTS = [
    "The film was very good!",
    "Café ÉCOLE, naïve cafe\u0301",
    "it's a\u00a0well-known\u00ad film?",
    "a 東 b",
    "",
    "good😀 😀 😀😀film 漢字 ba😀d!",
    "good " + "a" * 100 + " " + "a" * 101 + " film",
    "good bad " * 400,
]
TEXT_FAMILIES = [family for family in FAMILIES if family != "resnet"]
RELEASED_FILES = ROOT / "tests" / "compatibility" / "files"


def expect_same_scores(model, texts=TEXTS, *flags):
    ours = [scores_by_label(line) for line in run_texts(model, texts, *flags)]
    assert ours == [pytest.approx(scores, abs=1e-4) for scores in mediapipe_tasks.classify(model, texts)]


def expect_same_vectors(model, texts=TEXTS):
    ours = [line["embedding"] for line in run_texts(model, texts)]
    np.testing.assert_allclose(ours, mediapipe_tasks.embed(model, texts), atol=1e-4)


def change_json(path, change):
    value = json.loads(path.read_text())
    change(value)
    write_json(path, value)


def change_tokenizer(folder, change):
    change_json(folder / "tokenizer.json", change)
    return folder


def make_cased(folder):
    return change_tokenizer(folder, lambda tokenizer: tokenizer["normalizer"].update(lowercase=False))


def verdict_of(model):
    (report,) = json_lines("inspect", model)
    return {"runs": report["runs_on"]["mediapipe"], **report["verdicts"]["mediapipe"]}


def expect_refusal(model, reason):
    with pytest.raises(mediapipe_tasks.Refused):
        mediapipe_tasks.classify(model, ["a"])
    verdict = verdict_of(model)
    assert not verdict["runs"] and reason in verdict["reason"]


@pytest.mark.parametrize("family", TEXT_FAMILIES)
def test_classifier(family, tmp_path):
    expect_same_scores(export(write_checkpoint(tmp_path / family, family), tmp_path / "model.tflite"))


@pytest.mark.parametrize("family", ["bert", "mpnet", "mobilebert", "convbert"])
def test_padding_with_id_zero_changes_nothing(family, tmp_path):
    """MediaPipe pads with id 0, which here is [CLS], not the padding token."""
    checkpoint = write_checkpoint(tmp_path / family, family, "feature-extraction")
    fixed = export(checkpoint, tmp_path / "fixed.tflite", "--sequence-length", 32)
    expect_same_vectors(fixed)
    (unpadded,) = run_texts(export(checkpoint, tmp_path / "free.tflite"), TEXTS[:1])
    np.testing.assert_allclose(mediapipe_tasks.embed(fixed, TEXTS[:1])[0], unpadded["embedding"], atol=1e-4)


def test_sentence_model(tmp_path):
    model = tmp_path / "model.tflite"
    process = textlite("export", "-m", write_sentence_model(tmp_path / "model"), model)
    assert not process.stderr
    assert "textlite, stock LiteRT from 1.0 (TensorFlow Lite 2.9.0), stock MediaPipe\n" in process.stdout
    expect_same_vectors(model)


def test_a_text_is_cut_at_the_tokenizers_limit(tmp_path):
    checkpoint = write_checkpoint(tmp_path / "bert")
    change_json(checkpoint / "tokenizer_config.json", lambda config: config.update(model_max_length=12))
    expect_same_scores(
        export(checkpoint, tmp_path / "model.tflite"), ["a b " * 4 + "c " * n for n in range(6)]
    )


@pytest.mark.parametrize("flags", [[], ["--sequence-length", 24]])
@pytest.mark.parametrize("name", ["prompt", "unpooled-prompt", "unpooled-prompt-all-modes"])
def test_the_graph_adds_the_default_prompt(name, flags, tmp_path):
    model = export(write_sentence_model(tmp_path / "model", name), tmp_path / "model.tflite", *flags)
    np.testing.assert_allclose(mediapipe_tasks.embed(model, SENTENCES), pytorch_embeddings(name), atol=1e-4)
    expect_same_vectors(model, ["a " * count for count in range(24)])
    assert verdict_of(model)["difference"] is None


def test_the_prompt_outlives_trimming_and_quantizing(tmp_path):
    checkpoint = write_sentence_model(tmp_path / "model", "prompt")
    change_json(
        checkpoint / "config_sentence_transformers.json",
        lambda config: config["prompts"].update({config["default_prompt_name"]: "who are on? "}),
    )
    model, small = export(checkpoint, tmp_path / "model.tflite"), tmp_path / "small.tflite"
    texts = ["a film", "good film", "good😀 😀 film"]
    (tmp_path / "texts.txt").write_text("\n".join(texts * 50))
    (report,) = json_lines(
        "quantize", model, small, "--trim-vocabulary", tmp_path / "texts.txt", "--quantize", "fp16"
    )
    assert report["vocabulary"]["tokens"] < len(TOKENS) and report["runs_on"]["mediapipe"]
    np.testing.assert_allclose(
        mediapipe_tasks.embed(small, texts), mediapipe_tasks.embed(model, texts), atol=0.02
    )


def with_table_of(size, folder, family="bert"):
    """A tiny checkpoint whose word table has that many rows."""
    write_checkpoint(folder, family)
    shapes = {name: list(weight.shape) for name, weight in load_file(folder / "model.safetensors").items()}
    write_weights(
        folder,
        {
            name: [size, *shape[1:]] if shape[0] == len(TOKENS) and "embeddings" in name else shape
            for name, shape in shapes.items()
        },
    )
    change_json(folder / "config.json", lambda config: config.update(vocab_size=size))
    return folder


def without_tokenizer(folder):
    (folder / "tokenizer.json").unlink()
    (folder / "tokenizer_config.json").unlink()
    return folder


def packed_ids(model, texts):
    """As MediaPipe calls SentencePiece."""
    pieces = sentencepiece.SentencePieceProcessor(model_proto=packed_files(model)["sentencepiece.model"])
    return pieces.encode([text.encode().lower().decode() for text in texts], num_threads=1)


@pytest.mark.parametrize("strip_accents", [True, False])
def test_every_character_is_normalized_as_bert_does(strip_accents, tmp_path):
    """The vocabulary has nearly every character that a sample of Unicode is normalized to."""
    texts = [word for text in every_character(step=7) for word in text.split(" ")]
    texts += [text for text in odd_texts(300) if "[" not in text and "\u2581" not in text]
    texts = [text.replace("\0", "") for text in texts]  # SentencePiece has no rule for a NUL
    reference = Tokenizer.from_file(str(write_checkpoint(tmp_path / "small") / "tokenizer.json"))
    reference.normalizer.strip_accents = strip_accents
    letters = sorted(set(reference.normalizer.normalize_str(" ".join(texts))) - {" "})
    tokens = dict.fromkeys(TOKENS + [start + letter for letter in letters[:-500] for start in ["", "##"]])

    def extend(tokenizer):
        tokenizer["normalizer"]["strip_accents"] = strip_accents
        tokenizer["model"]["vocab"] = {token: index for index, token in enumerate(tokens)}

    checkpoint = change_tokenizer(with_table_of(len(tokens), tmp_path / "bert"), extend)
    encodings = Tokenizer.from_file(str(checkpoint / "tokenizer.json")).encode_batch(texts)
    known = {
        text: each.ids[1:-1]
        for text, each in zip(texts, encodings, strict=True)
        if "[UNK]" not in each.tokens
    }
    model = export(checkpoint, tmp_path / "model.tflite")
    assert len(known) > 0.9 * len(set(texts))
    assert dict(zip(known, packed_ids(model, known), strict=True)) == known
    expect_same_scores(model, [*list(known)[::200], *[text for text in texts if text not in known][::5]])


@pytest.mark.parametrize("name", ["plain", "prompt"])
def test_unknown_words_are_mended_before_the_cut(name, tmp_path):
    folder = write_sentence_model(tmp_path / "model", *([name] if name == "prompt" else []))
    model = export(folder, tmp_path / "model.tflite")
    expect_same_vectors(model, [*TEXTS, *("😀a😀b film " * count + "good" for count in range(1, 40))])
    assert verdict_of(model)["difference"] is None


def test_an_ideograph_outside_the_vocabulary_is_a_word(tmp_path):
    model = export(write_checkpoint(tmp_path / "bert"), tmp_path / "model.tflite")
    texts = ["good漢film", "a\U00020001b", "go\ue123od\U000f0001"]
    expected = Tokenizer.from_file(str(tmp_path / "bert" / "tokenizer.json")).encode_batch(texts)
    assert [line["ids"] for line in tokenize(model, texts)] == [each.ids for each in expected]
    expect_same_scores(model, texts)


def test_albert_lowers_and_drops_accents(tmp_path):
    checkpoint = without_tokenizer(with_table_of(800, tmp_path / "albert", "albert"))
    write_files(checkpoint, {"spiece.model": train_sentencepiece("unigram")})
    expect_same_scores(export(checkpoint, tmp_path / "model.tflite"), [*TEXTS, "МОСКВА ``ﬁlm''"])


def test_a_cased_model_gets_metadata_only_on_request(tmp_path):
    checkpoint, model = make_cased(write_checkpoint(tmp_path / "bert")), tmp_path / "model.tflite"
    (report,) = json_lines("export", "-m", checkpoint, model)
    assert report["runs_on"] == {"litert": True, "mediapipe": False} and "cased" in report["runs_on_summary"]
    expect_refusal(model, "cased")
    assert "--target mediapipe" in verdict_of(model)["cure"]
    texts = ["The Film", "the film", "A", "Good", "bad", "Not Very Bad", "It Is", "WHO"]
    ours = [line["labels"][0]["label"] for line in run_texts(model, texts)]
    assert set(ours) <= {"bad", "fair", "good"}

    (tmp_path / "texts.txt").write_text("\n".join(texts))
    flags = ["--target", "mediapipe", "--quantize", "fp16", "--data", tmp_path / "texts.txt"]
    process = textlite("quantize", model, tmp_path / "asked.tflite", *flags, "--json")
    theirs = [next(iter(scores)) for scores in mediapipe_tasks.classify(tmp_path / "asked.tflite", texts)]
    agreement = json.loads(process.stdout)["mediapipe_agreement"]
    assert agreement["rows"] == len(texts) and "cased" in process.stderr
    assert agreement["value"] == np.mean(np.equal(ours, theirs))


def test_quantize_keeps_other_answers_only_on_request(tmp_path):
    model, small = tmp_path / "model.tflite", tmp_path / "small.tflite"
    checkpoint = make_cased(write_checkpoint(tmp_path / "bert"))
    assert "agreement" in textlite("export", "-m", checkpoint, model, "--target", "mediapipe").stdout
    expect_same_scores(model, TEXTS, "--tokenizer", "mediapipe")
    assert "cased" in verdict_of(model)["difference"] and "differs" in textlite("inspect", model).stdout
    textlite("metadata", model, model, "--author", "Ada")
    assert "not MediaPipe" in textlite("quantize", model, small, "--quantize", "fp16").stdout
    expect_refusal(small, "cased")
    assert read_metadata(small).author == b"Ada"


def test_a_head_on_a_cased_encoder(tmp_path):
    encoder, model = make_cased(write_sentence_model(tmp_path / "encoder")), tmp_path / "model.tflite"
    rows = [f"{word} film {number},{word}" for word in ["good", "bad"] for number in range(12)]
    (tmp_path / "rows.csv").write_text("\n".join(["text,label", *rows]))
    command = ["train", tmp_path / "rows.csv", model, "--encoder", encoder, "--quantize", "float32"]
    assert not json_lines(*command)[0]["runs_on"]["mediapipe"]
    expect_refusal(model, "cased")
    assert json_lines(*command, "--target", "mediapipe")[0]["mediapipe_agreement"]["value"] == 1
    expect_same_scores(model, ["good film"])


def add_word(tokenizer):
    del tokenizer["model"]["vocab"][TOKENS[-1]]
    tokenizer["added_tokens"].append(
        {**tokenizer["added_tokens"][0], "id": len(TOKENS) - 1, "content": "covid", "special": False}
    )


@pytest.mark.parametrize(
    "file, change, reason",
    [
        ("tokenizer.json", add_word, "covid"),
        ("tokenizer_config.json", lambda config: config.update(truncation_side="left"), "long text"),
        (
            "config.json",
            lambda config: config.update(id2label={0: "entailment", 1: "neutral", 2: "contradiction"}),
            "pair",
        ),
    ],
)
def test_what_mediapipe_would_get_wrong_does_not_load(file, change, reason, tmp_path):
    change_json(write_checkpoint(tmp_path / "bert") / file, change)
    expect_refusal(export(tmp_path / "bert", tmp_path / "model.tflite"), reason)


def test_a_target_that_no_metadata_can_reach(tmp_path):
    tagger = write_checkpoint(tmp_path / "tagger", task="token-classification")
    assert "no task" in error_of("export", "-m", tagger, tmp_path / "model.tflite", "--target", "mediapipe")
    assert not (tmp_path / "model.tflite").exists()
    arguments = ["quantize", RELEASED_FILES / "byte_level_bpe.tflite", tmp_path / "model.tflite"]
    assert "MediaPipe cannot" in error_of(*arguments, "--quantize", "fp16", "--target", "mediapipe")


def test_released_files(tmp_path):
    assert "pair" in verdict_of(RELEASED_FILES / "cross_encoder.tflite")["reason"]
    assert "prompt" in verdict_of(RELEASED_FILES / "embedder_with_prompts.tflite")["difference"]
    assert "[UNK]" in verdict_of(RELEASED_FILES / "classifier.tflite")["difference"]
    textlite(
        "quantize", RELEASED_FILES / "classifier.tflite", tmp_path / "model.tflite", "--quantize", "fp16"
    )
    expect_same_scores(tmp_path / "model.tflite", TEXTS[:5])
    assert "[SEP]" in verdict_of(tmp_path / "model.tflite")["difference"]


def with_real_tokenizer(folder, family, tokenizer, size):
    without_tokenizer(with_table_of(size, folder, family))
    config = (folder / "config.json").read_text()
    shutil.copytree(shared(f"data/tokenizers/{tokenizer}"), folder, dirs_exist_ok=True)
    (folder / "config.json").write_text(config)
    return folder


def share_of_same_ids(model, texts):
    """Among the texts with no unknown token."""
    lines = tokenize(model, texts)
    same = [
        line["ids"][1:-1] == ids
        for line, ids in zip(lines, packed_ids(model, texts), strict=True)
        if not {"[UNK]", "<unk>"} & set(line["tokens"])
    ]
    return np.mean(same)


@pytest.mark.models
@pytest.mark.parametrize("family, size", [("albert", 30000), ("mobilebert", 30522)])
def test_real_uncased_tokenizers(family, size, tmp_path):
    model = export(with_real_tokenizer(tmp_path / family, family, family, size), tmp_path / "model.tflite")
    expect_same_scores(model)
    assert share_of_same_ids(model, many_languages()) >= 0.999


@pytest.mark.models
@pytest.mark.parametrize(
    "family, tokenizer, size",
    [("camembert", "camembert", 32005), ("deberta-v2", "deberta-v3", 128100)],  # the first has shifted ids
)
def test_real_cased_tokenizers(family, tokenizer, size, tmp_path):
    checkpoint, model = (
        with_real_tokenizer(tmp_path / family, family, tokenizer, size),
        tmp_path / "model.tflite",
    )
    assert "cased" in textlite("export", "-m", checkpoint, model, "--target", "mediapipe").stderr
    expect_same_scores(model, TEXTS, "--tokenizer", "mediapipe")
    expect_same_scores(model, ["it's a charming and often affecting journey, unquestionably"])


@pytest.mark.models
def test_byte_level_bpe_is_beyond_mediapipe(tmp_path):
    model = tmp_path / "model.tflite"
    checkpoint = with_real_tokenizer(tmp_path / "modernbert", "modernbert", "modernbert", 50368)
    assert "byte-level BPE" in textlite("export", "-m", checkpoint, model).stdout
    expect_refusal(model, "byte-level BPE")


def test_resnet(tmp_path):
    """The picture has the input's size and the checkpoint crops nothing, so neither side resamples it."""
    picture = tmp_path / "picture.png"
    Image.fromarray((pictures()[0] * 255).astype("uint8")).save(picture)
    lines = {}
    for task in ["image-classification", "feature-extraction"]:
        checkpoint = write_checkpoint(tmp_path / task, "resnet", task)
        steps = json.loads((checkpoint / "preprocessor_config.json").read_text())
        write_json(checkpoint / "preprocessor_config.json", {**steps, "size": IMAGE_SIZE, "crop_pct": 1.0})
        model = export(checkpoint, tmp_path / f"{task}.tflite", "--target", "mediapipe")
        (lines[task],) = json_lines("run", model, "--image", picture)
    (scores,) = mediapipe_tasks.classify_images(tmp_path / "image-classification.tflite", [picture])
    assert scores_by_label(lines["image-classification"]) == pytest.approx(scores, abs=1e-4)
    (vector,) = mediapipe_tasks.embed_images(tmp_path / "feature-extraction.tflite", [picture])
    np.testing.assert_allclose(lines["feature-extraction"]["embedding"], vector, atol=1e-4)


@pytest.mark.parametrize(("size", "is_cut"), [(IMAGE_SIZE, True), (384, False)])
def test_a_picture_model_loads_only_if_it_stretches_as_mediapipe_does(size, is_cut, tmp_path):
    picture = tmp_path / "picture.png"
    Image.linear_gradient("L").resize((size + 60, size)).convert("RGB").save(picture)
    checkpoint = write_checkpoint(tmp_path / "resnet", "resnet", "image-classification")
    change_json(checkpoint / "preprocessor_config.json", lambda steps: steps.update(size=size))
    model = export(checkpoint, tmp_path / "model.tflite")
    if is_cut:
        with pytest.raises(mediapipe_tasks.Refused):
            mediapipe_tasks.classify_images(model, [picture])
        assert "cuts out the centre" in verdict_of(model)["reason"]
    else:
        (scores,) = mediapipe_tasks.classify_images(model, [picture])
        (line,) = json_lines("run", model, "--image", picture)
        assert scores_by_label(line) == pytest.approx(scores, abs=1e-2)


@pytest.mark.parametrize(
    "task, outputs",
    [("text-classification", [b"probability"]), ("question-answering", [b"start_logits", b"end_logits"])],
)
def test_the_task_librarys_names(task, outputs, tmp_path):
    model = export(
        write_checkpoint(tmp_path / "bert", task=task), tmp_path / "model.tflite", "--target", "mediapipe"
    )
    (info,) = read_metadata(model).subgraphMetadata
    assert [tensor.name for tensor in info.inputTensorMetadata] == [b"ids", b"mask", b"segment_ids"]
    assert [tensor.name for tensor in info.outputTensorMetadata] == outputs


@pytest.mark.models
def test_a_real_embedder_and_a_very_long_text(tmp_path):
    model = export(hub_checkpoint("sentence-transformers/all-MiniLM-L6-v2"), tmp_path / "model.tflite")
    expect_same_vectors(model, TEXTS[:3] + TEXTS[4:])
    usual, long = (mediapipe_tasks.peak_memory("embed", model, "good " * words) for words in [510, 20_000])
    assert long < 1.5 * usual  # attention over all 20,000 tokens would take gigabytes


@pytest.mark.models
def test_minilm_in_126_languages(tmp_path):
    model = export(hub_checkpoint("sentence-transformers/all-MiniLM-L6-v2"), tmp_path / "model.tflite")
    assert len(packed_files(model)["sentencepiece.model"]) < 1_000_000
    texts = many_languages()
    ours = np.array([line["embedding"] for line in run_texts(model, texts)])
    cosines = (ours * mediapipe_tasks.embed(model, texts)).sum(axis=1)  # both have length 1
    print(f"{len(texts)} sentences, lowest cosine {cosines.min():.6f}")
    assert np.mean(cosines >= 0.999) >= 0.999


@pytest.mark.models
def test_an_accent_does_not_flip_a_sentiment(tmp_path):
    checkpoint = hub_checkpoint("distilbert/distilbert-base-uncased-finetuned-sst-2-english")
    model = tmp_path / "model.tflite"
    assert not textlite("export", "-m", checkpoint, "--quantize", "int8-dynamic", model).stderr
    assert mediapipe_tasks.classify(model, ["A naïve film."])[0]["NEGATIVE"] > 0.99
