"""What the Python originals answer on real checkpoints. Each answer is computed once and kept under build/.

`python -m models.references`, from the tests folder, computes them all ahead of the tests.
"""

import csv
import functools
import hashlib
import json
import os
import re
import string
from collections import Counter
from pathlib import Path

from support.cli import ROOT
from support.data import shared

CACHE = ROOT / "build" / "references"

EMBEDDERS = [
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/all-mpnet-base-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
]
TAGGER = "dslim/bert-base-NER"
ANSWERER = "distilbert/distilbert-base-cased-distilled-squad"
MASK_FILLERS = ["FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"]
RANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
IMAGE_CLASSIFIER = "microsoft/resnet-50"


def cached(function):
    @functools.wraps(function)
    def lookup(*arguments):
        key = hashlib.sha256(json.dumps(arguments).encode()).hexdigest()[:16]
        path = CACHE / f"{function.__name__}-{key}.json"
        if not path.exists():
            import torch

            with torch.inference_mode():
                answer = json.dumps(function(*arguments))
            CACHE.mkdir(parents=True, exist_ok=True)
            path.with_suffix(".draft").write_text(answer)
            path.with_suffix(".draft").rename(path)
        return json.loads(path.read_text())

    return lookup


def sts_rows():
    with shared("data/stsb/test.tsv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def tagged_sentences():
    """WikiGold, as (words, tags) for each sentence."""
    blocks = shared("data/ner/test_with_misc.conll").read_text(encoding="utf-8").strip().split("\n\n")
    return [tuple(zip(*(line.split(" ") for line in block.split("\n")), strict=True)) for block in blocks]


def paragraphs():
    articles = json.loads(shared("data/squad/xquad.en.json").read_text(encoding="utf-8"))["data"]
    return [paragraph for article in articles for paragraph in article["paragraphs"]]


def masked_sentences():
    sentences = [row["sentence1"].split() for row in sts_rows()[::35]]
    masked = [
        " ".join([*words[: len(words) // 2], "<mask>", *words[len(words) // 2 + 1 :]]) for words in sentences
    ]
    return [*masked, "La capitale de la France est <mask>.", "<mask> ist die Hauptstadt von Österreich."]


def ranking_pairs():
    """Twenty questions, each with the five paragraphs of its article."""
    groups = [paragraphs()[start : start + 5] for start in range(0, 100, 5)]
    return [[group[0]["qas"][0]["question"], other["context"]] for group in groups for other in group]


def pictures():
    """The photographs in $TEXTLITE_TEST_IMAGES, or else seeded pictures of assorted shapes and formats."""
    if folder := os.environ.get("TEXTLITE_TEST_IMAGES"):
        return sorted(map(str, Path(folder).iterdir()))
    import numpy as np
    from PIL import Image

    random = np.random.default_rng(0)
    (CACHE / "pictures").mkdir(parents=True, exist_ok=True)
    paths = [str(CACHE / "pictures" / f"{index}.{'png' if index % 2 else 'jpg'}") for index in range(12)]
    for path in paths:
        blotches = Image.fromarray(random.integers(0, 256, (9, 9, 3), dtype=np.uint8))
        blotches.resize(random.integers(100, 700, 2).tolist(), Image.Resampling.BICUBIC).save(path)
    return paths


def logits_of(model, tokenizer, inputs):
    """The model's outputs for each input, without padding. Inputs of like length share a batch."""
    order = sorted(range(len(inputs)), key=lambda index: len(inputs[index]["input_ids"]))
    results = [None] * len(inputs)
    for start in range(0, len(order), 8):
        batch = order[start : start + 8]
        outputs = model(**tokenizer.pad([inputs[index] for index in batch], return_tensors="pt"))
        for row, index in enumerate(batch):
            results[index] = {
                name: value[row, : len(inputs[index]["input_ids"])] for name, value in outputs.items()
            }
    return results


@cached
def similarities(name):
    from scipy.stats import spearmanr
    from sentence_transformers import SentenceTransformer

    rows = sts_rows()
    model = SentenceTransformer(name, device="cpu")
    texts = [row[column] for row in rows for column in ("sentence1", "sentence2")]
    vectors = model.encode(texts, normalize_embeddings=True)
    cosines = (vectors[0::2] * vectors[1::2]).sum(axis=1)
    return {"spearman": float(spearmanr(cosines, [float(row["score"]) for row in rows]).statistic)}


@cached
def tagging(name):
    """Entity F1 by seqeval, from each word's first token; and the pipeline's entities for some sentences."""
    from seqeval.metrics import f1_score
    from transformers import pipeline

    tagger = pipeline("token-classification", name, aggregation_strategy="first", device="cpu")
    sentences = tagged_sentences()
    encodings = [tagger.tokenizer(list(words), is_split_into_words=True) for words, _ in sentences]
    outputs = logits_of(tagger.model, tagger.tokenizer, [dict(encoding) for encoding in encodings])
    predicted = []
    for (words, _), encoding, output in zip(sentences, encodings, outputs, strict=True):
        best = [tagger.model.config.id2label[index] for index in output["logits"].argmax(-1).tolist()]
        spans = [encoding.word_to_tokens(index) for index in range(len(words))]
        predicted.append([best[span.start] if span else "O" for span in spans])

    texts = [" ".join(words) for words, _ in sentences[:60]]
    entities = [
        [[entity["entity_group"], entity["start"], entity["end"], float(entity["score"])] for entity in found]
        for found in tagger(texts)
    ]
    return {
        "f1": f1_score([list(tags) for _, tags in sentences], predicted),
        "texts": texts,
        "entities": entities,
    }


def answer_f1(predicted, expected):
    """The overlap of words by which SQuAD is scored."""

    def words(text):
        bare = text.lower().translate(str.maketrans("", "", string.punctuation))
        return re.sub(r"\b(a|an|the)\b", " ", bare).split()

    predicted, expected = words(predicted), words(expected)
    if not predicted or not expected:
        return float(predicted == expected)
    return 2 * (Counter(predicted) & Counter(expected)).total() / (len(predicted) + len(expected))


@cached
def answering(name):
    """SQuAD's usual decoding: windows of 384 tokens that share 128, and the best span of at most 30."""
    import torch
    from transformers import AutoModelForQuestionAnswering, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(name)
    rows = [(question, paragraph["context"]) for paragraph in paragraphs() for question in paragraph["qas"]]
    windows = tokenizer(
        [question["question"].strip() for question, _ in rows],
        [context for _, context in rows],
        truncation="only_second",
        max_length=384,
        stride=128,
        return_overflowing_tokens=True,
    )
    inputs = [{"input_ids": ids} for ids in windows["input_ids"]]
    outputs = logits_of(AutoModelForQuestionAnswering.from_pretrained(name), tokenizer, inputs)

    best = [(-torch.inf, "")] * len(rows)
    for window, row, output in zip(
        windows.encodings, windows["overflow_to_sample_mapping"], outputs, strict=True
    ):
        inside = torch.tensor([sequence == 1 for sequence in window.sequence_ids])
        allowed = (inside[:, None] & inside).triu().tril(29)
        sums = (output["start_logits"][:, None] + output["end_logits"]).masked_fill(~allowed, -torch.inf)
        first, last = divmod(int(sums.argmax()), len(inside))
        text = rows[row][1][window.offsets[first][0] : window.offsets[last][1]]
        best[row] = max(best[row], (float(sums.max()), text))
    scores = [
        max(answer_f1(text, answer["text"]) for answer in question["answers"])
        for (question, _), (_, text) in zip(rows, best, strict=True)
    ]
    return {"f1": sum(scores) / len(scores)}


@cached
def mask_fillings(name, texts):
    from transformers import pipeline

    filler = pipeline("fill-mask", name, device="cpu")
    return [[[guess["token_str"], guess["score"]] for guess in guesses] for guesses in filler(texts)]


@cached
def ranking_scores(name, pairs):
    from sentence_transformers import CrossEncoder

    return CrossEncoder(name, device="cpu").predict(pairs, batch_size=4).tolist()


@cached
def image_labels(name, paths):
    from PIL import Image
    from transformers import AutoImageProcessor, AutoModelForImageClassification

    processor = AutoImageProcessor.from_pretrained(name, backend="pil")
    model = AutoModelForImageClassification.from_pretrained(name)
    results = []
    for path in paths:
        logits = model(**processor(Image.open(path).convert("RGB"), return_tensors="pt")).logits
        score, index = logits[0].softmax(-1).max(-1)
        results.append([model.config.id2label[int(index)], float(score)])
    return results


if __name__ == "__main__":
    for embedder in EMBEDDERS:
        similarities(embedder)
    ranking_scores(RANKER, ranking_pairs())
    for filler in MASK_FILLERS:
        mask_fillings(filler, masked_sentences())
    image_labels(IMAGE_CLASSIFIER, pictures())
    tagging(TAGGER)
    answering(ANSWERER)
