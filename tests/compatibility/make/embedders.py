"""A decoder-style embedder with named prompts, a reranker that reads a chat, and a static embedder."""

from pathlib import Path

from compatibility.make.records import marked, ranked, record
from model2vec import StaticModel
from support import chat_models
from support.checkpoint_cases import VOCABULARY_SIZE
from support.checkpoints import generator, tokenizer_json
from support.exports import export
from tokenizers import Tokenizer


def qwen_embedder(path):
    export(chat_models.write_embedder(Path("tiny-qwen3")), path)
    examples = [
        {"text": text, **options, "answer": marked({"embedding": vector}, len(text) > longest)}
        for name, options, longest in [("documents", {}, 60), ("queries", {"prompt": "query"}, 20)]
        for text, vector in zip(chat_models.TEXTS, chat_models.recorded(name), strict=True)
    ]
    return record("feature-extraction", "sentence-transformers", examples)


def qwen_reranker(path):
    export(chat_models.write_language_model(Path("tiny-qwen3")), path, "--task", "text-ranking")
    examples = [
        {"text": query, "pair": document, "answer": marked(ranked({"yes": score}), len(document) > 100)}
        for (query, document), score in zip(chat_models.PAIRS, chat_models.recorded("original"), strict=True)
    ]
    return record("text-classification", "PyTorch", examples, labels=["yes"])


def static_embedder(path):
    table = generator("static").standard_normal((VOCABULARY_SIZE, 8)).astype("float32")
    model = StaticModel(table, Tokenizer.from_str(tokenizer_json()), max_length=20)
    model.save_pretrained("tiny-static")
    export(Path("tiny-static"), path)
    examples = [
        {"text": text, "answer": marked({"embedding": model.encode(text)}, len(text) > 60)}
        for text in ["The film was good.", "Zoë 😀 is not", "", "the film was very good " * 4]
    ]
    return record("feature-extraction", "model2vec", examples)


RECIPES = {
    "qwen_embedder.tflite": qwen_embedder,
    "qwen_reranker.tflite": qwen_reranker,
    "static_embedder.tflite": static_embedder,
}
