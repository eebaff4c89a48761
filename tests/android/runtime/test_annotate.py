import json
from datetime import datetime

import flatbuffers
import numpy as np
import pytest
from support import android
from support.cli import error_of, json_lines, textlite
from support.data import shared

REFERENCE = ["--time-zone", "UTC", "--reference-time", "1560000000000"]  # Saturday 2019-06-08, 13:20


@pytest.fixture
def english():
    return shared("models/android/android15/textclassifier.en.model")


@pytest.fixture
def made(tmp_path):
    return lambda root: android.save_annotator(tmp_path / "made.model", root)


def found(model, text, *flags):
    (line,) = json_lines("annotate", model, text, *flags)
    for entity in line["entities"]:
        assert text[entity["start"] : entity["end"]] == entity["text"]
    return [(entity["label"], entity["text"]) for entity in line["entities"]]


def times_of(model, *arguments):
    lines = json_lines("annotate", model, *arguments)
    times = [[time for entity in line["entities"] for time in entity["times"]] for line in lines]
    for time in sum(times, []):
        assert datetime.fromisoformat(time["iso"]).timestamp() * 1000 == time["epoch_ms"]
    return [[time["iso"] for time in line] for line in times]


def test_networks_annotate_select_and_classify(made):
    model = made(android.annotator_root())
    text = "😀 meet Ada Lovelace, today"
    assert found(model, text) == [("name", "Ada Lovelace")]
    assert found(model, text, "--select", "8:9") == [("name", "Ada Lovelace")]
    assert found(model, text, "--select", "10:11") == [("name", "Ada Lovelace")]
    assert found(model, text, "--select", "20:21") == [("other", " ")]
    assert found(model, text, "--classify", "2:6") == [("other", "meet")]
    assert found(model, text, "--classify", "6:7") == []
    (line,) = json_lines("annotate", model, text)
    assert line["entities"][0]["score"] == pytest.approx(1 / (1 + np.exp(-4.2)), abs=0.001)


def test_rules_have_checks_priorities_and_blockers(made):
    root = android.with_patterns(
        {**android.annotator_root(), 15: {0: ["blocker"]}},
        ("card", r"\b(\d{4}(?: \d{4}){3})\b", {7: {0: True}}),
        ("strong", r"(Lovelace)", {4: 1.0}),
        ("weak", r"(Babbage)"),
        ("blocker", r"(#\d+)", {4: 1.0}),
        ("year", r"(?<!\d )(\d{4})(?! \d)"),
    )
    model = made(root)
    cards = "😀 4012 8888 8888 1881 or 4012 8888 8888 1882"
    assert found(model, cards) == [("card", "4012 8888 8888 1881")]
    assert found(model, cards, "--no-rules") == []
    assert found(model, "Ada Lovelace") == [("strong", "Lovelace")]
    assert found(model, "Charles Babbage") == [("name", "Charles Babbage")]
    assert found(model, "in 1843, not #1844") == [("year", "1843")]


def test_percentages_use_the_models_signs(made):
    model = made({20: {0: True, 4: 2, 10: "%\0pct\0", 15: 3}})
    text = "-2.5% and 7 pct, but not a5%, 1.2.3% or 9%x"
    assert found(model, text) == [("percentage", "-2.5%"), ("percentage", "7 pct")]


def test_dates_are_read_with_the_words_of_their_locale(made):
    words = {41: r"\d+", 5: "March", 15: "next", 31: "Friday", 2: "pm", 1: "am"}
    patterns = {
        r"(\d+) (March)": [1, 4, 3],
        r"(next) (Friday)": [1, 10, 11],
        r"at (\d+)(?: (am|pm))?": [1, 5, 8],
    }
    dates = {
        0: ["en-*"],
        1: [{0: [{0: text, 1: np.int32(parts)} for text, parts in patterns.items()], 1: np.int32([0])}],
        2: [{0: meaning, 1: text, 2: np.int32([0])} for meaning, text in words.items()],
        5: True,
        7: True,
    }
    model = made({11: dates})
    assert times_of(model, "3 March", "next Friday", "at 7", "at 12 am", *REFERENCE) == [
        ["2019-03-03T00:00:00+00:00"],
        ["2019-06-14T00:00:00+00:00"],
        ["2019-06-09T07:00:00+00:00", "2019-06-08T19:00:00+00:00"],
        ["2019-06-09T00:00:00+00:00"],
    ]
    # Summer time began in Paris that night.
    zone = ["--time-zone", "europe/paris", "--reference-time", "2021-03-27 23:30"]
    assert times_of(model, "at 3 pm", "3 March", *zone) == [
        ["2021-03-28T15:00:00+02:00"],
        ["2021-03-03T00:00:00+01:00"],
    ]
    assert found(model, "3 March", "--locales", "de") == []
    assert found(model, "3 March, 99999999999 March", "--locales", "de, EN_gb") == [("date", "3 March")]


def test_relative_dates_count_from_the_reference_time(made):
    words = {41: r"\d+", 19: "tomorrow", 22: "from now", 23: "days", 37: "hours", 73: "noon"}
    patterns = {"(tomorrow) (noon)": [1, 10, 14], r"(\d+) (days|hours) (from now)": [1, 9, 11, 10]}
    dates = {
        0: ["en-*"],
        1: [{0: [{0: text, 1: np.int32(parts)} for text, parts in patterns.items()], 1: np.int32([0])}],
        2: [{0: meaning, 1: text, 2: np.int32([0])} for meaning, text in words.items()],
    }
    assert times_of(
        made({11: dates}), "tomorrow noon", "14 days from now", "11 hours from now", *REFERENCE
    ) == [
        ["2019-06-09T12:00:00+00:00"],
        ["2019-06-22T13:20:00+00:00"],
        ["2019-06-09T00:20:00+00:00"],
    ]


@pytest.mark.parametrize(("tokenization", "selected"), [(1, "ada.b/c"), (2, "ada.b"), (3, "ada.b/c")])
def test_tokens_follow_roles_or_word_boundaries(made, tokenization, selected):
    model = made(with_features({25: tokenization, 22: [{0: 0, 1: 128}], 26: True})(android.annotator_root()))
    assert found(model, "see ada.b/c now", "--select", "5:6") == [("other", selected)]


def test_inspect_shows_a_made_annotator(made):
    root = android.with_patterns({**android.annotator_root(), 0: "en", 1: 7}, ("x", "(a)"), ("x", "(b)"))
    model = made(with_mask(150, 199)(root))
    (facts,) = json_lines("inspect", model)
    assert (facts["locales"], facts["version"], facts["buckets"], facts["pruned_buckets"]) == (
        "en",
        7,
        256,
        106,
    )
    assert (facts["collections"], facts["rules"]) == (["other", "name"], {"x": 2})
    assert facts["matrices"][0] == {
        "name": "embedding",
        "rows": 200,
        "columns": 12,
        "type": "uint8",
        "bytes": 200 * 16,
    }
    parts = facts["bytes_by_part"]
    assert (parts["embedding"], parts["selection network"]) == (len(root[7]), len(root[5]))
    assert sum(parts.values()) == facts["bytes"] == model.stat().st_size
    assert "selection network" in textlite("inspect", model).stdout


def test_no_rules_runs_the_networks_of_a_file_with_a_grammar(made):
    model = made({**android.annotator_root(), 33: {0: "rules"}})
    assert "date grammar is not implemented" in error_of("annotate", model, "text")
    assert found(model, "meet Ada", "--no-rules") == [("name", "Ada")]
    assert json_lines("inspect", model)[0]["unimplemented"] == ["date grammar"]


def test_a_list_that_repeats_one_long_text_is_refused(tmp_path):
    builder = flatbuffers.Builder()
    label = builder.CreateString("x" * 10_000)
    builder.StartVector(4, 1000, 4)
    for _ in range(1000):
        builder.PrependUOffsetTRelative(label)
    part = builder.EndVector()
    for field in (0, 15):  # the hidden labels, in the root
        builder.StartObject(field + 1)
        builder.PrependUOffsetTRelativeSlot(field, part, 0)
        part = builder.EndObject()
    builder.Finish(part, b"TC2 ")
    assert "repeat far beyond its size" in error_of(
        "annotate", android.save(tmp_path / "m", builder.Output()), ""
    )


@pytest.mark.models
def test_the_command_gives_the_originals_answers(english):
    lines = shared("models/android/annotator_expected.tsv").read_text().split("\n")
    rows = [
        line.split("\t") for line in lines if line.startswith("android15/textclassifier.en.model\tfull\tann")
    ]
    texts = "".join(
        json.dumps({"text": row[5].replace("\\n", "\n").replace("\\t", "\t")}) + "\n" for row in rows
    )
    answers = json_lines("annotate", english, "--input", "-", "--threads", 2, *REFERENCE, stdin=texts)
    assert len(answers) == 120
    for row, answer in zip(rows, answers, strict=True):
        expected = [item.split(",")[:3] for item in row[4].split(";") if item != "-"]
        assert [[str(e["start"]), str(e["end"]), e["label"]] for e in answer["entities"]] == expected


@pytest.mark.models
def test_dates_follow_the_locale_zone_and_reference_time(english):
    zone = ["--time-zone", "europe/paris", "--reference-time", "2021-03-27 23:30"]
    assert times_of(english, "tomorrow at 3pm", "on 04/05/2021", *zone, "--locales", "en-US") == [
        ["2021-03-28T15:00:00+02:00"],
        ["2021-04-05T00:00:00+02:00"],
    ]
    zone = ["--time-zone", "GMT+02:00", "--reference-time", "2021-03-27T23:30:00Z", "--locales", "de"]
    assert times_of(english, "morgen um 15:00", "am 04.05.2021", *zone) == [
        ["2021-03-29T15:00:00+02:00"],
        ["2021-05-04T00:00:00+02:00"],
    ]


@pytest.mark.models
def test_inspect_shows_the_table_the_rules_and_where_the_bytes_go(english):
    (facts,) = json_lines("inspect", english)
    assert facts["matrices"][0] == {
        "name": "embedding",
        "rows": 12501,
        "columns": 12,
        "type": "uint8",
        "bytes": 200016,
    }
    assert (facts["version"], facts["buckets"], facts["pruned_buckets"]) == (804, 20000, 7500)
    assert sorted(facts["collections"]) == ["address", "dictionary", "other", "otp_code", "phone"]
    assert [facts["rules"][label] for label in ["phone", "money", "flight", "date"]] == [10, 4, 3, 232]
    assert sum(facts["bytes_by_part"].values()) == facts["bytes"] == 603008
    assert "selection network" in textlite("inspect", english).stdout


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--select", "3:6"], 1, "outside the text, which has 5 characters"),
        (["--classify=-1:2"], 1, "outside the text"),
        (["--classify", "2:2"], 1, "is empty"),
        (["--select", "3"], 2, "START:END"),
        (["--select", "0:1", "--classify", "0:1"], 2, "not both"),
        (["--time-zone", "Mars/Olympus"], 1, "not a time zone"),
        (["--locales", "english!"], 1, "not a locale"),
        (["--reference-time", "2021-02-30"], 2, "not a time"),
        (["--reference-time", "9" * 18], 1, "out of range"),
        (["--input", "-"], 2, "give one of"),
    ],
)
def test_bad_flags_are_named(made, flags, status, message):
    assert message in textlite("annotate", made({}), "héllo", *flags, status=status).stderr


def with_features(changes):
    return lambda root: {**root, 3: {**root[3], **changes}, 4: {**root[4], **changes}}


def with_mask(kept, shared_row):
    words = np.packbits(np.arange(256) < kept, bitorder="little").view(np.uint64)
    return lambda root: {**root, 23: {0: True, 1: words, 2: 256, 3: shared_row}}


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (with_mask(201, 0), "mask points past the table"),
        (with_mask(100, 200), "mask points past the table"),
        (lambda root: {**root, 23: {0: True, 1: np.uint64([1]), 2: 200}}, "cannot cover 200 buckets"),
        (with_features({0: 201}), "number of buckets is 201"),
        (with_features({1: 13}), "do not hold"),
        (with_features({2: 9}), "1 to 8 bits"),
        (with_features({8: False}), "classification network"),
        (with_features({14: ["other"]}), "its output is [1, 2]"),
        (lambda root: {**root, 3: {**root[3], 2: 4}}, "disagrees"),
        (lambda root: {**root, 7: android.tflite([np.ones((200, 12), np.float32)] * 2)}, "rows of bytes"),
        (lambda root: {**root, 5: root[5][:200]}, "selection network"),
        (with_features({9: True}), "selection mask feature is not implemented"),
        (with_features({29: ["ab"]}), "allowed character n-grams is not implemented"),
        (with_features({23: float("nan")}), "is nan"),
        (with_features({25: 4}), "tokenization type 4"),
        (lambda root: {**root, 28: {}}, "grammar is not implemented"),
        (lambda root: {**root, 21: {0: True}}, "duration annotator is not implemented"),
        (lambda root: android.with_patterns(root, ("x", "(a)", {7: {1: 0}})), "Lua check"),
        (lambda root: android.with_patterns(root, ("x", "(a")), "not a regular expression"),
        (lambda root: android.with_patterns(root, ("x", "a" * 100_000)), "over the limits"),
        (
            lambda root: android.with_patterns(root, ("x", "(a)", {6: {0: np.uint8([1, 2]), 1: 3}})),
            "compressed",
        ),
    ],
)
def test_bad_models_are_refused_at_load(made, damage, message):
    error = error_of("annotate", made(damage(android.annotator_root())), "")
    assert message in error and "made.model" in error


@pytest.mark.models
def test_androids_own_bad_and_unimplemented_files_are_refused():
    folder = shared("models/android")
    assert "embedding table" in error_of("annotate", folder / "android10/wrong_embeddings.fb", "text")
    assert "language identifier" in error_of("annotate", folder / "android15/lang_id.model", "text")
    with_grammar = folder / "android15/test_model.fb"
    assert "date grammar is not implemented" in error_of("annotate", with_grammar, "text")
    assert found(with_grammar, "call (800) 123-456 now", "--no-rules") == [("phone", "(800) 123-456")]
    assert json_lines("inspect", with_grammar)[0]["unimplemented"] == ["date grammar"]


@pytest.mark.parametrize(
    ("pattern", "text"),
    [("((?:a+)+)b", "a" * 60), (r"([^b ]++)b", "a" * 80_000)],
    ids=["exponential", "quadratic without backtracking"],
)
def test_a_slow_rule_is_abandoned_and_the_rest_go_on(made, pattern, text):
    model = made(android.with_patterns({}, ("slow", pattern), ("quick", r"(\d+)")))
    process = textlite("annotate", model, text + " 12", "aab", "--json", "--threads", 1)
    first, second = (json.loads(line)["entities"] for line in process.stdout.splitlines())
    assert [entity["text"] for entity in first] == ["12"]
    assert [entity["text"] for entity in second] == ["aa"]
    assert process.stderr.count("time limit") == 1 and "text 1: a rule for 'slow'" in process.stderr


@pytest.mark.models
def test_a_long_text_loses_nothing_to_the_time_limit(english):
    sentence = "Please write to ada@example.org about the 15% that is due on March 3, 2021. "
    process = textlite("annotate", english, sentence * 300, "--json")
    assert [e["label"] for e in json.loads(process.stdout)["entities"]] == [
        "email",
        "percentage",
        "date",
    ] * 300
    assert not process.stderr
