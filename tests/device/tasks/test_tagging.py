"""From a tagger's tags to entities, and from a document to its sentences."""

import textwrap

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


PROSE = "It was a very good movie, and Dr. Who Film said that so is Who-Who Film in the end. " * 14 + "It is."


@pytest.mark.parametrize(
    ("width", "margin", "line_end"),
    [(60, "", "\n"), (72, "> ", "\r\n"), (80, "    ", " \n"), (120, "", "\n")],
)
def test_wrapped_prose_is_tagged_as_if_it_were_one_line(tiny, tmp_path, width, margin, line_end):
    def wrapped(text):
        return line_end.join(textwrap.wrap(text, width, initial_indent=margin, subsequent_indent=margin))

    def joined(text):
        return text.replace("-" + line_end + margin, "-").replace(line_end + margin, " ")

    texts = [f"{'so ' * shift}{PROSE}" for shift in range(12)]
    found = entities(scripted_tagger(tmp_path, {"who": "B-PER", "film": "I-PER"}), *map(wrapped, texts))
    assert [[joined(name) for _, name in line] for line in found] == [["Who Film", "Who-Who Film"] * 14] * 12
    assert any("\n" in name for line in found for _, name in line)

    plain, folded = entities(tiny("token-classification"), margin + PROSE, wrapped(PROSE))
    assert plain and [(label, joined(name)) for label, name in folded] == plain


def test_only_wrapped_lines_are_joined(tmp_path):
    line = "Film is what the movie was in the end and that is so very good for Who"
    apart = {
        "signature": "It was a very good movie.\nWho\nFilm Who\nFilm",
        "heading": f"The end of Who\n{line} is.",
        "marked heading": f"# {line}\nFilm is good.",
        "headlines": f"{line}\n" * 5,
        "list": f"- {line}\n- {line}\n- {line} is.",
        "reply": f"> {line}\nFilm is good.",
        "paragraphs": f"{line}\n\nFilm is good.",
        "a sentence a line": f"{line}.\n{line}.\n{line}\nFilm is good.\nIt is.",
        "a stop left out": f"It is.\n{line}\nFilm is good.\nIt is.",
        "long lines": f"{line} is {line}\nFilm is good.",
    }
    tags = {"who": "B-PER", "film": "I-PER", "-": "I-PER", ".": "I-PER"}
    *found, wrapped = entities(
        scripted_tagger(tmp_path, tags), "--", *apart.values(), f"{line}\nFilm is good."
    )
    found = dict(zip(apart, found, strict=True))
    assert all(found.values())
    assert [kind for kind, names in found.items() if any("\n" in name for _, name in names)] == []
    assert ("PER", "Who\nFilm") in wrapped
