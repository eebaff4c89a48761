"""From a tagger's tags to entities, and from a document to its sentences."""

import pytest
from support.cli import json_lines
from support.scripted import scripted_tagger
from support.task_oracles import TAGGING_WINDOW, close_to, expected_entities
from support.tiny_tasks import sentence
from support.tiny_tasks import tiny as tiny


def entities(model, *texts):
    lines = json_lines("run", model, *texts)
    return [[(entity["label"], entity["text"]) for entity in line["entities"]] for line in lines]


@pytest.mark.parametrize(
    ("tags", "kind"),
    [
        ("B-PER I-PER E-PER S-PER", "PER"),
        ("B-PER M-PER E-PER S-PER", "PER"),
        ("B_PER M_PER E_PER W_PER", "PER"),
        ("B-PER I-PER L-PER U-PER", "PER"),
        ("PER-B PER-I PER-I PER-B", "PER"),
        ("PER_B PER_M PER_E PER_S", "PER"),
        ("B I I B", "ENTITY"),
    ],
)
def test_every_scheme_of_tags(tmp_path, tags, kind):
    model = scripted_tagger(tmp_path, dict(zip(["very", "good", "film", "movie"], tags.split(), strict=True)))
    text = "the very good good film movie movie is"
    assert entities(model, text) == [[(kind, "very good good film"), (kind, "movie"), (kind, "movie")]]

    if kind == "PER":
        rows = zip(
            text.split(), ["O", "B-PER", "I-PER", "I-PER", "I-PER", "PER-B", "S-PER", "O"], strict=True
        )
        (tmp_path / "test.conll").write_text("".join(f"{word} {tag}\n" for word, tag in rows))
        assert json_lines("eval", model, tmp_path / "test.conll")[0]["value"] == 1


def test_plain_types_keep_their_names(tmp_path):
    model = scripted_tagger(tmp_path, {"very": "E_MAIL", "good": "VITAMIN-B", "film": "NAME"})
    assert entities(model, "very good film film") == [
        [("E_MAIL", "very"), ("VITAMIN-B", "good"), ("NAME", "film film")]
    ]


def test_names_are_joined_at_marks_and_parted_at_line_breaks(tmp_path):
    tags = {"o": "B-PER", "who": "B-PER", "film": "I-PER", "where": "B-LOC"}
    cases = {
        "O'Who is Who-Who Film": ["O'Who", "Who-Who Film"],
        "O.O.Who": ["O.O.Who"],
        "Who's Who-with Who - Who, Who.Who": ["Who"] * 6,
        "Where-Where, Who-Where": ["Where", "Where", "Who", "Where"],
        "Who\nFilm": ["Who", "Film"],
        "who\r\nfilm\u2028film film": ["who", "film", "film film"],
    }
    found = entities(scripted_tagger(tmp_path, tags), *cases)
    assert [[text for _, text in line] for line in found] == list(cases.values())


SENTENCES = [
    "Dr. Ada Q. Who of the U.S. Movie was good, etc. and so is this.",
    '"What is that?"',
    "It was very good !",
    "The film was 3.5 in 1990.",
    *(f"It is {sentence(seed, 9)} movie." for seed in range(6)),
    "this is not a movie .",
    "好電影。",
    "It is",
]


@pytest.mark.parametrize(
    ("parts", "gap"),
    [
        (SENTENCES, " "),
        (SENTENCES, "\r\n"),
        (["好電影，good。」"] * 30, ""),
        (["A film", "This is a wrapped\nline", "Ada"], "\n"),
        (["the film", "the movie"] * 70, "\n \n"),
    ],
)
def test_a_document_is_tagged_as_its_sentences_are(tiny, parts, gap):
    model, text, expected = tiny("token-classification"), "", []
    alone = {part: expected_entities(model, part, TAGGING_WINDOW, 63) for part in parts}
    for part in parts:
        expected += [each | {key: each[key] + len(text) for key in ("start", "end")} for each in alone[part]]
        text += part + gap
    short, document, blank = json_lines("run", model, "It is. A film", text, " \n")
    assert document == {"entities": close_to(expected)} and blank == {"entities": []}
    assert short["entities"] == close_to(expected_entities(model, "It is. A film", TAGGING_WINDOW, 63))
