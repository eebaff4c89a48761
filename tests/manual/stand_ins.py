"""Tiny stand-ins for the checkpoints, models and data files that the manual's examples name."""

import gzip
import shutil
import zipfile

from support import chat_models
from support.checkpoint_cases import Case
from support.checkpoints import TOKENS, weight_shapes, write_case, write_checkpoint, write_sentence_model
from support.cli import ROOT
from support.corpora import tickets, write_csv
from support.exports import export
from support.hub import put_in_cache
from support.quantized import sentences, write_texts
from support.small_graphs import bag_of_tokens, mean_colour
from support.static_models import saved_by_model2vec

SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
SENTIMENTS = ["NEGATIVE", "POSITIVE"]
RELEASED = ROOT / "tests" / "compatibility" / "files"


def write_sentiment_checkpoint(folder):
    """With room for the real model's ids that examples give as tensors."""
    case = Case(
        "bert", "text-classification", changes={"id2label": dict(enumerate(SENTIMENTS)), "vocab_size": 2500}
    )
    shapes = {
        "classifier.weight": [2, 32],
        "classifier.bias": [2],
        "bert.embeddings.word_embeddings.weight": [2500, 32],
    }
    return write_case(folder, case, weight_shapes()[case.name] | shapes)


def write_reranker_checkpoint(folder):
    case = Case("bert", "text-classification", changes={"id2label": {0: "LABEL_0"}})
    shapes = {"classifier.weight": [1, 32], "classifier.bias": [1]}
    return write_case(folder, case, weight_shapes()[case.name] | shapes)


def write_hub_cache(cache, scratch):
    embedder = write_sentence_model(scratch / "embedder")
    language_model = chat_models.write_language_model(scratch / "language")
    checkpoints = {
        SST2: write_sentiment_checkpoint(scratch / "sentiment"),
        "sentence-transformers/all-MiniLM-L6-v2": embedder,
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": embedder,
        "cross-encoder/ms-marco-MiniLM-L6-v2": write_reranker_checkpoint(scratch / "reranker"),
        "dslim/bert-base-NER": write_checkpoint(scratch / "tagger", task="token-classification"),
        "distilbert/distilbert-base-cased-distilled-squad": write_checkpoint(
            scratch / "answerer", task="question-answering"
        ),
        "google-bert/bert-base-uncased": write_checkpoint(scratch / "masks", task="fill-mask"),
        "Qwen/Qwen3-Embedding-0.6B": chat_models.write_embedder(scratch / "qwen"),
        "Qwen/Qwen3-Reranker-0.6B": language_model,
        "HuggingFaceTB/SmolLM2-135M-Instruct": language_model,
        "minishlab/potion-base-8M": saved_by_model2vec(scratch / "static"),
        "microsoft/resnet-50": write_checkpoint(scratch / "resnet", "resnet", "image-classification"),
    }
    for name, folder in checkpoints.items():
        put_in_cache(cache, name, folder)


def write_models(place):
    sentiment = export(write_sentiment_checkpoint(place / "my-model"), place / "sst2.tflite")
    copies = {
        "model.tflite": sentiment,
        "minilm.tflite": RELEASED / "embedder_with_prompts.tflite",
        "nli.tflite": RELEASED / "inference.tflite",
        "ner.tflite": RELEASED / "tagger.tflite",
        "squad.tflite": RELEASED / "answerer.tflite",
        "resnet.tflite": RELEASED / "image_classifier.tflite",
        "cat.png": RELEASED / "picture.png",
        "lang_id.model": RELEASED / "android_languages_int4.model",
        "textclassifier.en.model": RELEASED / "android_annotator_pruned.model",
    }
    for name, source in copies.items():
        shutil.copy(source, place / name)


def write_bare_models(place):
    """What `metadata` describes."""
    bag_of_tokens(place / "words.tflite", names=["ids"], rows=4)
    bag_of_tokens(place / "bert.tflite", rows=len(TOKENS))
    bag_of_tokens(place / "albert.tflite", rows=len(TOKENS))
    mean_colour(place / "mobilenet.tflite")
    write_texts(place / "classes.txt", ["red", "green", "blue"])
    write_texts(place / "labels.txt", SENTIMENTS)
    write_texts(place / "words.txt", ["<PAD> 0", "<START> 1", "<UNKNOWN> 2", "good 3"])
    write_texts(place / "vocab.txt", TOKENS)
    packed = zipfile.ZipFile(RELEASED / "described_sentencepiece.tflite")
    (place / "spiece.model").write_bytes(packed.read("pieces.model"))


def write_data(place):
    reviews = [(text, SENTIMENTS["good" in text]) for text in sentences(40)]
    for name in ["reviews.csv", "comments.csv", "train.csv", "dev.csv"]:
        write_csv(place / name, reviews)
    for name in ["train.tsv", "dev.tsv"]:
        write_csv(place / name, reviews, ("sentence", "label"), delimiter="\t")
    (place / "comments.csv.gz").write_bytes(gzip.compress((place / "comments.csv").read_bytes()))
    for name in ["messages.txt", "english-and-german.txt"]:
        write_texts(place / name, sentences(8))

    texts = sentences(12)
    write_csv(
        place / "pairs.csv",
        zip(texts, texts[::-1], range(12), strict=True),
        ("sentence1", "sentence2", "score"),
    )
    write_texts(place / "people.conll", ["Ada B-PER", "is O", "in O", "Paris B-LOC"])

    (place / "help").mkdir()
    write_texts(place / "help" / "parcels.md", ["# Parcels", "Track your parcel with the link."])
    write_texts(place / "help" / "refunds.md", ["# Refunds", "You get your money back."])
    write_texts(place / "queries.jsonl", ['{"text": "Where is my parcel?", "relevant": ["parcels.md"]}'])

    rows = tickets(24)
    write_csv(place / "tickets.csv", rows)
    write_csv(
        place / "issues.csv", [(text[:12], text, label) for text, label in rows], ("title", "body", "label")
    )
    write_csv(
        place / "sentences.csv",
        [("the weather is fine today", "en"), ("il fait beau aujourd'hui", "fr")] * 30,
    )
    for name in ["cooking.train", "cooking.valid"]:
        write_texts(place / name, [f"__label__{label} {text}" for text, label in rows])
    table = "".join(f"{number};{text};{label}\n" for number, (text, label) in enumerate(rows))
    (place / "export.csv").write_text(f"Ticket;Body;Team\n{table}", encoding="cp1252")
