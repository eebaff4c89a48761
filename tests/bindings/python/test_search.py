"""`Index`, `index` and `search`."""

import dataclasses
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
import textlite
from compatibility.test_index import FILES, SEARCHES
from support.closeness import close_to
from support.tiny_tasks import sentence

pytestmark = pytest.mark.unsanitized
EMBEDDER, RELEASED = FILES / SEARCHES["model"], FILES / SEARCHES["index"]


@pytest.fixture(scope="module")
def model():
    return textlite.load(EMBEDDER, threads=1)


def assert_hits(search):
    for example in SEARCHES["examples"]:
        reranker = FILES / SEARCHES["reranker"] if example["rerank"] else None
        hits = search(example["text"], mode=example["mode"], top_k=example["top_k"], rerank=reranker)
        assert list(map(dataclasses.asdict, hits)) == close_to(
            example["answer"]["hits"], SEARCHES["tolerance"]
        )


def test_the_conformance_set(model, tmp_path):
    built = textlite.Index(model)
    built.add(SEARCHES["documents"])
    written = textlite.index(EMBEDDER, SEARCHES["documents"], tmp_path / "a.index")
    assert written.documents == len(built) and written.size == written.path.stat().st_size
    for index in [built, pickle.loads(pickle.dumps(built)), textlite.Index(model, written.path)]:
        assert_hits(index.search)
    assert_hits(lambda query, **options: textlite.search(EMBEDDER, RELEASED, query, **options))


@pytest.mark.parametrize("seed", range(3))
def test_any_changes_give_the_index_that_is_built_at_once(seed, model, tmp_path):
    chance, documents, path = random.Random(seed), {}, tmp_path / "a.index"
    index = textlite.Index(model, language="en")
    for step in range(60):
        ids = [str(number) for number in chance.sample(range(40), chance.choice([1, 1, 2, 9]))]
        there = [each for each in ids if documents.pop(each, None)]
        if chance.random() < 0.3:
            assert index.remove(ids + ids) == len(there)
        else:
            documents |= {
                each: {"id": each, "text": "a " + sentence(chance.random(), int(each))} for each in ids
            }
            index.add([documents[each] for each in ids])
        assert index.ids() == list(documents) and (ids[0] in index) == (ids[0] in documents)
        if step % 10 == 9:
            fresh = textlite.Index(model, language="en")
            fresh.add(documents.values())
            assert index.search(["good film", "Zoë 42"], top_k=0) == fresh.search(
                ["good film", "Zoë 42"], top_k=0
            )
            index.save(path)
            assert path.read_bytes() == index.to_bytes() == fresh.to_bytes()
            index = textlite.Index(model, path) if step % 20 == 9 else index


def test_a_removed_text_is_not_saved(model):
    index = textlite.Index(model, RELEASED.read_bytes())
    assert index.remove("Zoë 😀") == 1 and b"Paris" not in index.to_bytes()
    index.remove(index.ids())
    assert list(index.search("good")) == [] and len(textlite.Index(model, index.to_bytes())) == 0


@pytest.mark.parametrize(
    "bad, error, message",
    [
        ({"id": "x", "text": " "}, textlite.InputError, "'x', at index 1.*empty"),
        ({"id": "", "text": "good"}, textlite.InputError, "no id"),
        ({"id": 1, "text": "bad"}, textlite.InputError, "two documents have the id '1'"),
        ({"id": 2.5, "text": "bad"}, TypeError, "an id must be"),
        ({"id": "x", "body": "bad"}, TypeError, "must be a dict"),
    ],
)
def test_a_bad_document_fails_the_whole_call(bad, error, message, model):
    index = textlite.Index(model, RELEASED)
    with pytest.raises(error, match=message):
        index.add([{"id": "1", "text": "good"}, bad])
    assert index.to_bytes() == RELEASED.read_bytes()


def test_refusals(model):
    with pytest.raises(textlite.InputError, match="made with embedder_with_prompts"):
        textlite.Index(FILES / "embedder.tflite", RELEASED)
    with pytest.raises(textlite.InputError, match="keeps the settings"):
        textlite.Index(model, RELEASED, language="de")
    with pytest.raises(textlite.DamagedError):
        textlite.Index(model, b"")
    with pytest.raises(textlite.InputError, match="mode"):
        textlite.Index(model).search("good", mode="both")


def test_missing_queries_have_no_hits(model):
    assert list(map(len, textlite.Index(model, RELEASED).search(["good", None, ""], top_k=2))) == [2, 0, 0]


def test_evaluate(model):
    rows = [{"text": "xk49", "relevant": ["code"]}, {"text": "unheard", "relevant": ["good"]}]
    scored = textlite.evaluate(model, rows, index=RELEASED, mode="keywords")
    assert (scored.metric, scored.value) == ("ndcg@10", 0.5)


def test_a_search_sees_each_change_whole(model):
    index = textlite.Index(model)

    def work(worker):
        for step in range(40):
            ids = [f"{worker} {step} {half}" for half in "ab"]
            index.add([{"id": each, "text": "good film"} for each in ids])
            assert len(index.search("film", top_k=0)) % 2 == 0
            if step % 2:
                index.remove(ids)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert len(index) == 4 * 40
