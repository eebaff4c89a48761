"""Ranking, keywords and passages, through the command."""

import json
import random
import re
import struct

import numpy as np
import pytest
import snowballstemmer
from support.checkpoints import WORDS
from support.cli import error_of, json_lines, textlite
from support.closeness import close_to
from support.search import (
    DOCUMENT_PROMPT,
    EMBEDDER,
    FILES,
    QUERY_PROMPT,
    SECTIONS,
    TRAILER,
    embed,
    expected_hits,
    murmur,
    sealed,
    sections_of,
)
from support.small_graphs import bag_of_tokens
from support.tiny_tasks import encode

RELEASED = FILES / "search" / "documents.index"


@pytest.fixture
def index(tmp_path):
    def build(documents, *flags, model=EMBEDDER):
        if isinstance(documents, dict):
            documents = [{"id": key, "text": text} for key, text in documents.items()]
        textlite(
            "index", model, "-", tmp_path / "a.index", "--threads=1", *flags, stdin=json.dumps(documents)
        )
        return tmp_path / "a.index"

    return build


def hits(path, *queries, mode="keywords", model=EMBEDDER, top_k=0):
    lines = json_lines("search", model, path, "--mode", mode, "--top-k", top_k, "--threads=1", "--", *queries)
    return [line["hits"] for line in lines]


def ids(path, *queries, **options):
    return [[hit["id"] for hit in each] for each in hits(path, *queries, **options)]


def passages_of(path, text):
    ends = np.frombuffer(sections_of(path.read_bytes())["passage_ends"], "<u4").tolist()
    return [text.encode()[start:end].decode().strip() for start, end in zip([0, *ends], ends, strict=False)]


@pytest.mark.parametrize("mode", ["hybrid", "vectors", "keywords"])
def test_scores_are_the_oracles(mode, index):
    choose = random.Random(0).choices
    words = ["film", "films", "movie", "good", "bad", "very", "42", "the", "is", "Zoë", "中文"]
    documents = [
        {"id": str(number), "text": " ".join(choose(words, k=1 + number % 6))} for number in range(70)
    ]
    path = index(documents, "--language", "en")
    centre = np.frombuffer(sections_of(path.read_bytes())["centre"], "<f4")
    queries = ["good film", "very very bad movies", "zoe 42", "文 unheard"]
    for query, found in zip(queries, hits(path, *queries, mode=mode), strict=True):
        assert [hit["score"] for hit in found] == sorted((hit["score"] for hit in found), reverse=True)
        expected = {hit["id"]: hit for hit in expected_hits(documents, query, mode, centre)}
        assert {hit["id"]: hit for hit in found} == close_to(expected, 1e-4 if mode == "keywords" else 0.006)


def test_prompts_can_be_given(index):
    path = index({"a": "good film"}, "--query-prompt", "passage", "--document-prompt", "not a ")
    ((hit,),) = hits(path, "bad movie", mode="vectors")
    expected = embed("bad movie", DOCUMENT_PROMPT) @ embed("good film", "not a ")
    usual = embed("bad movie", QUERY_PROMPT) @ embed("good film", DOCUMENT_PROMPT)
    assert abs(hit["score"] - expected) < 0.004 < abs(usual - expected) / 2


# A sentence, a word of it, and another form of that word.
INFLECTED = {
    "english": ("we are running to the station with it", "running", "runs"),
    "german": ("wir haben die Häuser und das Auto mit ihm", "häuser", "haus"),
    "french": ("nous avons chanté dans la rue avec les amis", "chanté", "chanter"),
    "spanish": ("los niños están cantando en el parque y la casa", "cantando", "cantar"),
    "russian": ("я не читал эти книги и журналы в школе", "книги", "книга"),
    "finnish": ("hän on taloissa ja se ei ole hyvä", "taloissa", "talo"),
    "turkish": ("bu kitapları ve bir kalemi çok sevdim", "kitapları", "kitap"),
    "greek": ("οι δρόμοι και τα σπίτια της πόλης", "δρόμοι", "δρόμος"),
    "arabic": ("ذهب إلى المدرسة في الصباح من البيت", "المدرسة", "مدرسة"),
    "hindi": ("यह लड़कों के लिए एक खेल है", "लड़कों", "लड़का"),
}


def test_each_document_is_stemmed_in_its_own_language(index):
    for name, (_, word, form) in INFLECTED.items():
        assert len(set(snowballstemmer.stemmer(name).stemWords([word, form]))) == 1
    documents = {name: text for name, (text, _, _) in INFLECTED.items()}
    forms = [form for _, _, form in INFLECTED.values()]
    assert ids(index(documents), *forms) == [[name] for name in INFLECTED]
    assert ids(index(documents, "--language", "none"), *forms) == [[]] * len(forms)
    assert ids(index(documents, "--language", "de-AT"), "haus", "runs") == [["german"], []]


def test_a_text_without_function_words_gets_the_usual_language(index):
    assert ids(index({"a": INFLECTED["german"][0], "b": "Rote Bücher"}), "Buch") == [["b"]]


FOUND_BY = {
    "东京大学的图书馆": ["图书馆", "京", "东京 大学"],
    "コンピューターを使う": ["コンピューター", "ｺﾝﾋﾟｭｰﾀｰ"],
    "서울에서 만나요": ["서울"],
    "ภาษาไทยง่ายนิดเดียว": ["ไทย"],
    "שָׁלוֹם עולם": ["שלום"],
    "ሰላም ለዓለም": ["ሰላም"],
    "Error XK-4921 again": ["XK-4921", "xk4921", "xk 4921", "ＸＫ４９２１"],
    "Error XK-4922 again": ["xk-4922"],
    "Part QZ7710": ["QZ-7710"],
    "Set MAX_SIZE first": ["max_size", "maxsize"],
    "The max size": [],
    "Version 3.5 is out": ["3.5"],
    "Version 35": ["35"],
    "Written in C++": ["c++"],
    "Written in C#": ["C#"],
    "Acme™ soft\u00adware": ["acme", "software"],
    "Łukasz Dvořák's résumé": ["lukasz", "DVORAK", "resume", "re\u0301sume\u0301"],
    "Grosse Strasse": ["Straße"],
    "la información de los datos y el uso": ["informacion", "informaciones"],
    "To be or not to be": ["to be or not"],
    "Ask the WHO": ["WHO guidelines"],
    "x" * 300: ["x" * 300],
}


def test_keywords_in_any_script_and_codes(index):
    path = index([{"id": str(number), "text": text} for number, text in enumerate(FOUND_BY)])
    expected = {query: str(number) for number, queries in enumerate(FOUND_BY.values()) for query in queries}
    assert {query: found[:1] for query, found in zip(expected, ids(path, *expected), strict=True)} == {
        query: [number] for query, number in expected.items()
    }


def test_function_words_alone_find_nothing_beside_other_words(index):
    path = index({"a": "how do I do it", "b": "refunds"})
    assert ids(path, "how do I get my refund", "how do I") == [["b"], ["a"]]


@pytest.mark.parametrize("mode", ["hybrid", "vectors", "keywords"])
def test_an_empty_query_has_no_hits(mode):
    assert hits(RELEASED, "", " \n\u3000", mode=mode) == [[], []]


def test_a_long_query_is_marked():
    assert json_lines("search", EMBEDDER, RELEASED, "good " * 2000)[0]["truncated"]


@pytest.mark.parametrize("seed", range(6))
def test_passages_hold_all_of_the_text_and_fit_the_model(seed, index):
    choose = random.Random(seed).choices
    pieces = [
        *WORDS.split(),
        "unheard",
        "z" * 50,
        "中文" * 20,
        "😀",
        "é",
        ". The",
        "\n",
        "\n\n",
        "\n# ",
        " " * 90,
    ]
    text = " ".join(choose(pieces, k=[30, 300, 1500][seed % 3]))
    title = "a very good title that is too long" * (seed % 2)
    passages = passages_of(index([{"id": "a", "title": title, "text": text}]), text)
    assert all(passages) and re.sub(r"\s", "", "".join(passages)) == re.sub(r"\s", "", text)
    title_tokens = 5 if title else 0
    assert max(len(encode(DOCUMENT_PROMPT + each).ids) for each in passages) + title_tokens <= 24


@pytest.mark.parametrize(
    "first, second",
    [
        ("it is good and not bad", "\n# the film\n\nit is not very good. The movie is on and on and on"),
        ("the film is good. The movie is not very bad", "\n\nThe film is on. The movie is not on it"),
        ("the film is good and the movie is not very bad.", " The film is on and the movie is not"),
    ],
    ids=["heading", "paragraph", "sentence"],
)
def test_the_strongest_break_is_taken(first, second, index):
    assert passages_of(index({"a": first + second}), first + second)[0] == first


def test_a_document_comes_once_with_its_best_passage(index):
    text = "😀 " + "the film is good. " * 30 + "The zebra is bad. " + "the film is on. " * 30
    (found,) = hits(index({"long": text, "short": "the film"}), "zebra film", mode="hybrid")
    assert [hit["id"] for hit in found] == ["long", "short"] and "zebra" in found[0]["text"]
    assert text[found[0]["start"] : found[0]["end"]] == found[0]["text"] and len(found[0]["text"]) < 100


def test_a_model_with_only_mediapipes_tokenizer(index, tmp_path):
    model = tmp_path / "words.tflite"
    bag_of_tokens(model, names=["ids"], rows=5, embeds=True)
    (tmp_path / "words.txt").write_text("<PAD> 0\n<START> 1\n<UNKNOWN> 2\ngood 3\nbad 4\n")
    flags = ["--regex", r"[^\w]+", "--vocab", tmp_path / "words.txt", "--task", "feature-extraction"]
    textlite("metadata", model, model, *flags)
    path = index({"a": "good " * 40, "b": "bad " * 40}, model=model)
    assert ids(path, "good", "bad", mode="hybrid", model=model) == [["a", "b"], ["b", "a"]]


def take_varint(data, at):
    value = shift = 0
    while True:
        value, shift, at = value | (data[at] & 127) << shift, shift + 7, at + 1
        if data[at - 1] < 128:
            return value, at


def take_string(data, at):
    size, at = take_varint(data, at)
    return data[at : at + size], at + size


def test_the_file_is_as_specified():
    file, record = RELEASED.read_bytes(), json.loads(RELEASED.with_suffix(".json").read_text())
    parts = sections_of(file)
    assert file[:64] == b"textlite index\n\1".ljust(64, b"\0") and sealed(file) == file
    documents = []
    for start, end in zip(
        offsets := np.frombuffer(parts["record_offsets"], "<u8"), offsets[1:], strict=False
    ):
        stored = parts["records"][start:end]
        name, at = take_string(stored, 1)
        title, at = take_string(stored, at)
        documents.append({"id": name.decode(), "title": title.decode(), "text": stored[at:].decode()})
    assert documents == [{"title": ""} | each for each in record["documents"]]
    hashes = [murmur(documents[number]["id"].encode()) for number in np.frombuffer(parts["id_order"], "<u4")]
    assert hashes == sorted(set(hashes))

    centre, scales = (np.frombuffer(parts[name], "<f4") for name in ["centre", "scales"])
    vectors = centre + scales[:, None] * np.frombuffer(parts["vectors"], "i1").reshape(len(scales), -1)
    np.testing.assert_allclose(vectors[-1], embed(documents[-1]["text"], DOCUMENT_PROMPT), atol=0.004)

    postings, term, at = {}, b"", 0
    while at < len(parts["terms"]):
        shared, at = take_varint(parts["terms"], at)
        rest, at = take_string(parts["terms"], at)
        term = term[:shared] + rest
        postings[term], at = take_string(parts["terms"], at)
    # "good" is in passage 1, and twice in passage 5.
    assert list(postings) == sorted(postings) and postings[b"\1good"] == bytes([1 << 1, 3 << 1 | 1, 2])


def test_terms_from_other_rules_are_made_again(tmp_path):
    file = bytearray(RELEASED.read_bytes().replace(b"ood\3", b"xxx\3"))
    (tmp_path / "same.index").write_bytes(sealed(file))
    struct.pack_into("<I", file, len(file) - 20, 0x0199)
    (tmp_path / "other.index").write_bytes(sealed(file))
    assert (
        ids(tmp_path / "same.index", "good") != ids(RELEASED, "good") == ids(tmp_path / "other.index", "good")
    )


def test_another_model_is_refused_naming_both():
    message = error_of("search", FILES / "embedder.tflite", RELEASED, "good")
    assert re.search(r"documents.index: .* embedder_with_prompts.tflite.* not with embedder.tflite", message)


def test_new_metadata_makes_no_other_model(tmp_path):
    model = FILES / "embedder.tflite"
    textlite("index", model, "-", tmp_path / "a.index", stdin="good film\n")
    textlite("metadata", model, tmp_path / "named.tflite", "--name", "New")
    assert ids(tmp_path / "a.index", "film", model=tmp_path / "named.tflite") == [["1"]]


def with_section(name, change):
    def damage(file):
        offset = TRAILER.unpack(file[-TRAILER.size :])[2 * SECTIONS.index(name)]
        return sealed(file[:offset] + change + file[offset + len(change) :])

    return damage


@pytest.mark.parametrize(
    "damage, message",
    [
        (lambda file: b"", "not a textlite index"),
        (lambda file: EMBEDDER.read_bytes(), "not a textlite index"),
        (lambda file: file[:100], "cut short"),
        (lambda file: file[:-1], "cut short"),
        (lambda file: file[:15] + b"\2" + file[16:], "newer textlite"),
        (lambda file: file.replace(b"Paris", b"Parts"), "checksum"),
        (lambda file: sealed(file.replace(b"Paris", b"Par\xffs")), "not UTF-8"),
        (with_section("scales", struct.pack("<f", np.nan)), "scale"),
        (with_section("first_passages", struct.pack("<2I", 0, 99)), "out of order"),
        (with_section("record_offsets", struct.pack("<Q", 2**40)), "past its end"),
        (with_section("passage_ends", struct.pack("<3I", 999, 999, 999)), "outside its text"),
    ],
)
def test_a_damaged_index_is_refused(damage, message, tmp_path):
    (tmp_path / "a.index").write_bytes(damage(RELEASED.read_bytes()))
    assert re.search(f"a.index: .*{message}", error_of("search", EMBEDDER, tmp_path / "a.index", "good"))
