"""An index. Its record lies in a folder of its own, since it is not about one model."""

import itertools
from pathlib import Path

import numpy as np
from compatibility.make.records import FILES
from support.cli import textlite
from support.quantized import write_json_lines
from support.search import EMBEDDER, RERANKER, expected_hits, reranked, sections_of

TOLERANCE = 0.005
PARAGRAPHS = [
    "😀 who was in the movie and where was it on?",
    "The films are not very good for that.",
    "It is a bad film, and 中文 is in it.",
]
DOCUMENTS = [
    {"id": "long", "title": "Who", "text": "\n\n".join(PARAGRAPHS)},
    {"id": "Zoë 😀", "text": "Zoë is in Paris"},
    {"id": "code", "title": "Bad", "text": "This is the xk49 movie"},
    {"id": "good", "text": "A very good, good film"},
    {"id": "filmed", "text": "Where it was filmed"},
    {"id": "letters", "text": "q z 7 ! ? -"},
]
QUERIES = [
    ("good films", "keywords"),
    ("zoe XK49", "keywords"),
    ("中文", "keywords"),
    ("unheard", "keywords"),
    ("bad movie", "vectors"),
    ("Paris", "vectors"),
    ("good films", "hybrid"),
    ("中文 film", "hybrid"),
    ("xk49", "hybrid"),
]


def distinct(hits):
    """As many as are too far apart to change places."""
    pairs = itertools.takewhile(
        lambda pair: pair[0]["score"] - pair[1]["score"] > 2 * TOLERANCE, itertools.pairwise(hits)
    )
    count = len(list(pairs))
    assert count > 0 or len(hits) < 2
    return hits if count >= len(hits) - 1 else hits[:count]


def documents(path):
    path.parent.mkdir(exist_ok=True)
    textlite("index", EMBEDDER, write_json_lines(Path("documents.jsonl"), DOCUMENTS), path)
    centre = np.frombuffer(sections_of(path.read_bytes())["centre"], "<f4")

    def example(query, mode, rerank=False):
        hits = expected_hits(DOCUMENTS, query, mode, centre)
        hits = reranked(query, hits)[:2] if rerank else distinct(hits)
        return {
            "text": query,
            "mode": mode,
            "rerank": rerank,
            "top_k": len(hits) or 10,
            "answer": {"hits": hits},
        }

    return {
        "model": str(EMBEDDER.relative_to(FILES)),
        "index": str(path.relative_to(FILES)),
        "reranker": str(RERANKER.relative_to(FILES)),
        "oracle": "LiteRT, bm25s and snowballstemmer, fused in NumPy",
        "tolerance": TOLERANCE,
        "documents": DOCUMENTS,
        "examples": [*itertools.starmap(example, QUERIES), example("good films", "keywords", rerank=True)],
    }


RECIPES = {"search/documents.index": documents}
