"""What a search should give: LiteRT's vectors, snowballstemmer and bm25s, fused as the manual says."""

import functools
import re
import struct
import unicodedata
from types import SimpleNamespace

import bm25s
import numpy as np
import snowballstemmer

from support.cli import ROOT
from support.tiny_tasks import encode, litert_outputs

FILES = ROOT / "tests" / "compatibility" / "files"
EMBEDDER = FILES / "embedder_with_prompts.tflite"
RERANKER = FILES / "cross_encoder.tflite"
QUERY_PROMPT, DOCUMENT_PROMPT = "what is ", "it is "
K1 = 1.2
SECTIONS = """vectors records record_offsets first_passages id_order scales passage_ends passage_lengths terms
    term_blocks centre model_name query_prompt document_prompt""".split()  # noqa: SIM905
TRAILER = struct.Struct(f"<{2 * len(SECTIONS)}Q2Q3I2HQ")
ENGLISH = snowballstemmer.stemmer("english")


def sections_of(file):
    """By name, as docs/reference/index-format.md lays them out."""
    numbers = TRAILER.unpack(file[-TRAILER.size :])
    return {name: file[numbers[2 * at] :][: numbers[2 * at + 1]] for at, name in enumerate(SECTIONS)}


def murmur(data, seed=0):
    multiplier, mask = 0xC6A4A7935BD1E995, 2**64 - 1
    whole = len(data) // 8 * 8
    state = seed ^ (len(data) * multiplier & mask)
    for (word,) in struct.iter_unpack("<Q", data[:whole]):
        word = word * multiplier & mask
        state = (state ^ (word ^ word >> 47) * multiplier) * multiplier & mask
    if whole < len(data):
        state = (state ^ int.from_bytes(data[whole:], "little")) * multiplier & mask
    state = (state ^ state >> 47) * multiplier & mask
    return state ^ state >> 47


def sealed(file):
    """With the checksum that fits its other bytes."""
    body, checksum = bytes(file[:-8]), 0
    for start in range(0, len(body), 65536):
        checksum = murmur(body[start : start + 65536], checksum)
    return body + checksum.to_bytes(8, "little")


@functools.cache
def embed(text, prompt):
    """The graph leaves a token out of the mean where its mask is 2."""
    ids = encode(prompt + text).ids
    mask = [2 if at < len(encode(prompt).ids) - 1 else 1 for at in range(len(ids))]
    feed = SimpleNamespace(ids=ids, attention_mask=mask, type_ids=[0] * len(ids))
    vector = litert_outputs(EMBEDDER, feed)["embedding"].astype(np.float64)
    return vector / np.linalg.norm(vector)


def terms_of(text):
    """For English with some Chinese, and no codes of several parts."""
    terms = []
    for run in re.findall(r"[\u4e00-\u9fff]+|[^\W_\u4e00-\u9fff]+", text.lower()):
        if "\u4e00" <= run[0] <= "\u9fff":
            terms += [*run, *map("".join, zip(run, run[1:], strict=False))]
        else:
            stem = run if re.search(r"\d", run) else ENGLISH.stemWord(run)
            terms.append(re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", stem)))
    return terms


def bm25(texts, query):
    """Each text's score, and that of one of average length with each term once."""
    corpus, terms = list(map(terms_of, texts)), terms_of(query)
    ranker = bm25s.BM25(k1=K1, b=0.75, method="lucene")
    ranker.index(corpus, show_progress=False)
    counts = np.array([sum(term in text for text in corpus) for term in terms])
    full_match = np.log1p((len(corpus) - counts + 0.5) / (counts + 0.5)).sum()
    return (K1 + 1) * ranker.get_scores(terms).astype(np.float64), full_match  # bm25s leaves that factor out


def expected_hits(documents, query, mode, centre):
    """All of them. Each paragraph must be one passage, and the query must have no function word."""
    spans = [
        (at, *found.span()) for at, each in enumerate(documents) for found in re.finditer(".+", each["text"])
    ]
    owners = np.array([at for at, _, _ in spans])
    passages = [documents[at]["text"][start:end] for at, start, end in spans]
    titles = [each.get("title", "") for each in documents]

    def best_of_each(scores):
        return np.array([scores[owners == at].max() for at in range(len(documents))])

    vector = embed(query, QUERY_PROMPT)
    titled = np.array([f"{titles[at]} {text}" for at, text in zip(owners, passages, strict=True)])
    cosines = np.array([vector @ embed(str(text), DOCUMENT_PROMPT) for text in titled])
    wholes, whole_match = bm25([" ".join(titled[owners == at]) for at in range(len(documents))], query)
    parts, part_match = bm25(titled, query)
    by_vectors, by_keywords = best_of_each(cosines), (wholes + best_of_each(parts)) / 2

    unrelated = vector @ centre
    floor = min(by_vectors.min(), unrelated)
    reach = max(max(by_vectors.max(), unrelated) - floor, (1 - unrelated) / 2)
    top = max(by_keywords.max(), (whole_match + part_match) / 4)
    fuse = {
        "vectors": lambda cosine, _: cosine,
        "keywords": lambda _, words: words,
        "hybrid": lambda cosine, words: ((cosine - floor) / reach + words / top) / 2,
    }[mode]
    scores, passage_scores = fuse(by_vectors, by_keywords), fuse(cosines, parts)
    hits = []
    for at in np.argsort(-scores, kind="stable"):
        best = np.where(owners == at, passage_scores, -np.inf).argmax()
        hit = {"id": documents[at]["id"], "score": scores[at], "title": titles[at], "text": passages[best]}
        if mode != "keywords" or scores[at] > 0:
            hits.append(hit | {"start": spans[best][1], "end": spans[best][2]})
    return hits


def reranked(query, hits):
    def score(hit):
        return litert_outputs(RERANKER, encode(query, f"{hit['title']} {hit['text']}"))["probability"][0]

    return sorted((hit | {"score": score(hit)} for hit in hits), key=lambda hit: -hit["score"])
