"""What `export` and `quantize` write: each task, layout and mode."""

from functools import partial
from pathlib import Path

import numpy as np
from compatibility.make.checkpoints import POSITIONS, small_checkpoint
from compatibility.make.records import FILES, PICTURE, marked, ranked, record
from scipy.special import expit, softmax
from support.checkpoint_cases import LABELS, PROMPTS, SENTENCE_LIMIT
from support.checkpoints import normalized, write_json, write_sentence_model
from support.cli import textlite
from support.exports import export, feed_of_encodings
from support.litert import run_litert
from support.quantized import SCHEMES, sentences, write_texts
from support.task_oracles import (
    best_guesses,
    expected_answer,
    expected_choices,
    expected_entities,
    pillow_pixels,
)
from support.tiny_tasks import encode, litert_outputs, sentence

ORACLE = "LiteRT, with the ids of tokenizers"
CLASSES = LABELS["text-classification"]
TEXTS = ["The film was good.", "Zoë 😀 is not in Paris", "", sentence(1, 90)]
PAIR = ("who is it?", "it is a very bad movie")


def token_examples(inputs, limit=POSITIONS, encode=encode):
    """Each input is a text, or a text and its pair."""
    examples = []
    for texts in inputs:
        encoding = encode(*texts, max_length=limit)
        answer = {"ids": encoding.ids, "tokens": encoding.tokens, "offsets": encoding.offsets}
        if len(texts) == 2:
            answer["type_ids"] = encoding.type_ids
        examples.append({**named(texts), "answer": marked(answer, encoding.overflowing)})
    return examples


def named(texts):
    return dict(zip(["text", "pair"], texts, strict=False))


def class_examples(model, inputs, limit=POSITIONS, labels=CLASSES, encode=encode, activation=softmax):
    examples = []
    for texts in inputs:
        encoding = encode(*texts, max_length=limit)
        outputs = litert_outputs(model, encoding)
        scores = outputs["probability"] if "probability" in outputs else activation(outputs["logits"])
        answer = ranked(dict(zip(labels, scores, strict=True)))
        examples.append({**named(texts), "answer": marked(answer, encoding.overflowing)})
    return examples


INPUTS = [*zip(TEXTS), PAIR]


def classifier(path):
    export(small_checkpoint("bert+text-classification"), path)
    feeds = feed_of_encodings([encode(*PAIR)])
    return record(
        "text-classification",
        ORACLE,
        class_examples(path, INPUTS),
        labels=CLASSES,
        tokens=token_examples(INPUTS),
        tensors=[{"inputs": feeds, "answer": {"outputs": run_litert(path, feeds)}}],
    )


def other_classifier(path, case, *flags, labels=CLASSES, limit=POSITIONS, **options):
    model = export(small_checkpoint(case), path, *flags)
    examples = class_examples(model, INPUTS, limit, labels, **options)
    return record("text-classification", ORACLE, examples, labels=labels)


def tagger(path):
    export(small_checkpoint("bert+token-classification"), path)
    examples = [
        {"text": text, "answer": {"entities": expected_entities(path, text, POSITIONS, (POSITIONS - 2) // 2)}}
        for text in [*TEXTS[:3], sentence(3, 50)]
    ]
    return record("token-classification", ORACLE, examples, labels=LABELS["token-classification"])


def answerer(path):
    export(small_checkpoint("bert+question-answering"), path)
    examples = [
        {"text": question, "context": context, "answer": expected_answer(path, question, context, POSITIONS)}
        for question, context in [("who is it?", "😀 It was Zoë, in the film."), ("where", sentence(2, 90))]
    ]
    return record("question-answering", ORACLE, examples)


def fill_mask(path):
    export(small_checkpoint("bert+fill-mask"), path)
    examples = [
        {"text": text, "answer": {"labels": best_guesses(path, encode(text), position)}}
        for text, position in [("the [MASK] is good", 2), ("[MASK].", 1)]
    ]
    return record("fill-mask", ORACLE, examples)


def multiple_choice(path):
    export(small_checkpoint("bert+multiple-choice"), path, "--num-choices", 2)
    text, choices = "what is good", ["the film", "not this", "a very bad movie"]
    answer = {"labels": expected_choices(path, text, choices, 2)}
    return record("multiple-choice", ORACLE, [{"text": text, "choices": choices, "answer": answer}])


def sentence_checkpoint(name, include_prompt=True, mode="mean"):
    write_sentence_model(Path("tiny-bert"), name)
    checkpoint = small_checkpoint("bert+feature-extraction")
    pooling = {"embedding_dimension": 8, "pooling_mode": mode, "include_prompt": include_prompt}
    write_json(checkpoint / "1_Pooling" / "config.json", pooling)
    return checkpoint


def embedder(path, has_prompts):
    """Both layouts are held to the mean of the bare encoder's rows, without the prompt's, at length 1."""
    checkpoint = sentence_checkpoint("unpooled-prompt" if has_prompts else "normalized", not has_prompts)
    export(checkpoint, path)
    bare = export(checkpoint, Path("bare"))
    prompts = PROMPTS["prompts"] if has_prompts else {}

    def embed(text, prompt=PROMPTS["default_prompt_name"] if has_prompts else ""):
        prefix = prompts.get(prompt, prompt)
        encoding = encode(prefix + text, max_length=SENTENCE_LIMIT)
        unpooled = len(encode(prefix).ids) - 1 if prefix else 0
        mean = litert_outputs(bare, encoding)["last_hidden_state"][unpooled:].mean(0)
        return marked({"embedding": mean / np.linalg.norm(mean)}, encoding.overflowing)

    examples = [{"text": text, "answer": embed(text)} for text in TEXTS]
    examples += [
        {"text": TEXTS[0], "prompt": prompt, "answer": embed(TEXTS[0], prompt)}
        for prompt in (["passage", "not a ", ""] if has_prompts else [])
    ]
    cosine = embed(PAIR[0])["embedding"] @ embed(PAIR[1])["embedding"]
    examples.append({**named(PAIR), "answer": {"similarity": cosine}})
    return record("feature-extraction", f"{ORACLE}, pooled in NumPy", examples)


def first_token_embedder(path):
    model = export(sentence_checkpoint("cls", mode="cls"), path)
    examples = [
        {"text": text, "answer": {"embedding": litert_outputs(model, encode(text))["last_hidden_state"][0]}}
        for text in TEXTS[:3]
    ]
    return record("feature-extraction", ORACLE, examples)


def image_classifier(path):
    model = export(small_checkpoint("resnet+image-classification"), path)
    pixels = pillow_pixels(FILES / PICTURE)[None] / 255
    if model == path:
        scores = run_litert(model, {"pixel_values": pixels})["probability"][0]
    else:
        scores = softmax(run_litert(model, {"pixel_values": normalized(pixels)})["logits"][0])
    labels = LABELS["image-classification"]
    examples = [{"image": PICTURE, "answer": ranked(dict(zip(labels, scores, strict=True)))}]
    return record("image-classification", "LiteRT, with Pillow's pixels", examples, labels=labels)


def quantized(path, flags, tolerance):
    """32 wide, the least that int4's blocks need."""
    source = export(small_checkpoint("bert+text-classification", width=32), Path("float.tflite"))
    texts = write_texts(Path("texts.txt"), sentences(64))
    data = ["--data", texts, "--max-drop", 20] if "auto" in flags else []
    calibration = [] if {"fp16", "int8-dynamic"} & set(flags) else ["--calibration-dataset", texts]
    textlite("quantize", source, path, *flags, *calibration, *data, "--threads", 1)
    inputs = [*zip(sentences(3, "never seen")), PAIR]
    return record("text-classification", ORACLE, class_examples(path, inputs), tolerance, labels=CLASSES)


def trimmed(path):
    checkpoint, corpus = small_checkpoint("bert+text-classification"), ["the film is good", "this was bad"]
    export(checkpoint, path, "--trim-vocabulary", write_texts(Path("corpus.txt"), corpus))
    examples = class_examples(export(checkpoint, Path("whole.tflite")), zip(corpus))
    return record("text-classification", f"{ORACLE}, on the untrimmed export", examples, labels=CLASSES)


RECIPES = {
    "classifier.tflite": classifier,
    "cross_encoder.tflite": partial(
        other_classifier, case="bert+text-classification+regression", labels=["score"]
    ),
    "multi_label.tflite": partial(other_classifier, case="bert+text-classification+multi-label"),
    "tagger.tflite": tagger,
    "answerer.tflite": answerer,
    "fill_mask.tflite": fill_mask,
    "multiple_choice.tflite": multiple_choice,
    "embedder.tflite": partial(embedder, has_prompts=False),
    "embedder_with_prompts.tflite": partial(embedder, has_prompts=True),
    "image_classifier.tflite": image_classifier,
    "folder_classifier": lambda path: other_classifier(
        path,
        "bert+text-classification+multi-label",
        "--sequence-length",
        24,
        "--batch-size",
        2,
        limit=24,
        activation=expit,
    ),
    "folder_embedder": partial(embedder, has_prompts=True),
    "folder_first_token_embedder": first_token_embedder,
    "folder_image_classifier": image_classifier,
    "fp16.tflite": partial(quantized, flags=SCHEMES["fp16"], tolerance=1e-4),
    "int8_dynamic.tflite": partial(quantized, flags=SCHEMES["int8-dynamic"], tolerance=0.003),
    "int4.tflite": partial(quantized, flags=SCHEMES["int4"], tolerance=0.003),
    "int8.tflite": partial(quantized, flags=SCHEMES["int8"], tolerance=0.01),
    "int8_fallback.tflite": partial(quantized, flags=SCHEMES["int8-fallback"], tolerance=0.003),
    "int8x16.tflite": partial(quantized, flags=SCHEMES["int8x16"], tolerance=0.003),
    "auto.tflite": partial(quantized, flags=["--quantize", "auto"], tolerance=0.003),
    "trimmed.tflite": trimmed,
}
