import random
import subprocess
import unicodedata

import pytest
from support import mediapipe_tasks
from support.cli import BINARY, error_of, json_lines, scores_by_label, textlite
from support.data import FIXTURES, shared
from support.languages import BUILT_IN, CHAT_MESSAGES, SMALL, our_accuracy, read_samples

FILES = FIXTURES.parent / "compatibility" / "files"
SENTENCES = {
    "en": "The weather will be much better tomorrow morning",
    "fr": "Le temps sera bien meilleur demain matin",
    "de": "Morgen früh wird das Wetter viel besser sein",
    "es": "El tiempo será mucho mejor mañana por la mañana",
    "ru": "Завтра утром погода будет намного лучше",
    "el": "Ο καιρός θα είναι πολύ καλύτερος αύριο το πρωί",
    "vi": "Sáng mai thời tiết sẽ đẹp hơn nhiều",
    "hi": "कल सुबह मौसम बहुत बेहतर होगा",
    "ja": "明日の朝は天気がずっと良くなるでしょう",
    "zh": "明天早上的天气会好得多",
    "ko": "내일 아침에는 날씨가 훨씬 좋아질 것입니다",
}
WITH_VOWEL_SIGNS = {
    "hi": SENTENCES["hi"],
    "mr": "उद्या सकाळी हवामान खूप चांगले असेल",
    "ne": "भोलि बिहान मौसम धेरै राम्रो हुनेछ",
    "bn": "আগামীকাল সকালে আবহাওয়া অনেক ভালো হবে",
    "as": "কাইলৈ ৰাতিপুৱা বতৰ বহুত ভাল হব",
    "th": "พรุ่งนี้เช้าอากาศจะดีขึ้นมาก",
}


def rankings(texts, *flags):
    answers = json_lines("langid", "--input", "-", *flags, stdin="".join(f"{text}\n" for text in texts))
    return [scores_by_label(answer) for answer in answers]


def languages(texts, *flags):
    return [next(iter(ranking)) for ranking in rankings(texts, *flags)]


@pytest.mark.parametrize(
    "change",
    [
        str,
        str.upper,
        lambda text: unicodedata.normalize("NFD", text),
        lambda text: (
            f"@weather_report {text} https://www.example.com/the-latest-news-about-the-weather?day=12"
        ),
        lambda text: f'<p class="forecast main">{text}</p> #photography #nature #sunset #travel :thumbs_up:',
        lambda text: "".join(chr(ord(each) + 0xFEE0) if "!" <= each <= "~" else each for each in text),
        lambda text: f"12:30 😀 {text} (john.smith@example.org)",
    ],
)
def test_sentences_however_they_are_written(change):
    assert languages(map(change, SENTENCES.values())) == list(SENTENCES)


def test_texts_without_a_language():
    texts = [
        "",
        " ",
        "12345",
        "3.14 + 2,71 = ?",
        "😀🎉👍",
        "!!!",
        "https://example.com/english-words",
        "asdfghjkl qwerty",
        "xkqzj vbnwq pfffgt",
        "aaaaaaaaaa",
        "x9Kq2LmZp0",
        "9f86d081884c7d659a2feaa0c55ad015",
        "ⴰⵣⵓⵍ ⴼⵍⵍⴰⵡⵏ",
    ]
    assert languages(texts) == ["und"] * len(texts)


def test_short_messages():
    expected = {
        "ｷｮｳﾊ ｱﾒｶﾞ ﾌｯﾃｲﾏｽ": "ja",
        "ｐｌｅａｓｅ　ｃａｌｌ　ｍｅ　ｔｏｍｏｒｒｏｗ": "en",
        "網路連線失敗": "zh",
        "営業時間変更": "ja",
        "My teacher wrote ありがとうございます on the card": "en",
        "진짜 ㅋㅋㅋㅋㅋㅋㅋㅋㅋㅋ": "ko",
        "Schönes Wetter heute #photography #nature #sunset #travel": "de",
        "#photography": "en",
        "yes": "en",
        "hi": "en",
        "hola": "es",
        "ciao": "it",
        "sooooo gooood": "en",
        "KAPIYI KAPATIN": "tr",
    }
    assert dict(zip(expected, languages(expected), strict=True)) == expected


def test_chat_messages():
    assert our_accuracy(read_samples(CHAT_MESSAGES)) >= 0.9


def test_a_romanized_language_gets_no_confident_answer():
    for ranking in rankings(["main ghar ja raha hoon", "privet kak dela u tebya", "ana mish fahem haga"]):
        assert all(score < 0.5 for language, score in ranking.items() if language != "und")


def test_languages_that_are_not_listed_count_as_none():
    ranking = rankings([SENTENCES["es"]], "--languages", "EN, es,de")[0]
    assert next(iter(ranking)) == "es" and set(ranking) == {"en", "es", "de"}
    texts = ["123", "привет как дела", SENTENCES["de"], SENTENCES["fr"]]
    assert languages(texts, "--languages", "en,fr") == ["und", "und", "und", "fr"]
    assert "no language 'english'" in error_of("langid", "hello", "--languages", "english")


def test_top_k():
    assert [len(rankings([SENTENCES["en"]], "--top-k", count)[0]) for count in [2, 0]] == [2, 144]
    assert textlite("langid", SENTENCES["fr"]).stdout.startswith("fr ")


@pytest.mark.parametrize("model", [BUILT_IN, SMALL], ids=["built-in", "small"])
def test_spans_are_the_sentences_of_each_language_at_any_length(model):
    codes = list(SENTENCES) * 20
    parts = [f"{SENTENCES[code]}." for code in codes]
    text = " ".join(parts)
    (answer,) = json_lines("langid", "--spans", "--model", model, "--text-file", "-", stdin=text)
    assert [(span["label"], span["text"]) for span in answer["spans"]] == list(zip(codes, parts, strict=True))
    assert all(text[span["start"] : span["end"]] == span["text"] for span in answer["spans"])
    assert "truncated" not in answer


def test_spans_of_one_language_of_none_and_of_other_models():
    def spans(text, *flags):
        return [span["label"] for span in json_lines("langid", "--spans", text, *flags)[0]["spans"]]

    mixed = f"{SENTENCES['en']}. {SENTENCES['fr']}."
    assert spans(f"{SENTENCES['de']}. Wir fahren mit John nach New York.") == ["de"]
    assert spans("12345") == []
    assert spans(mixed, "--languages", "fr") == ["und", "fr"]
    assert spans(mixed, "--model", FILES / "languages.tflite") == ["en", "fr"]
    assert "no spans" in error_of(
        "langid", "--spans", mixed, "--model", FILES / "android_languages_int8.model"
    )
    assert [line.split()[0] for line in textlite("langid", "--spans", mixed).stdout.splitlines()] == [
        "en",
        "fr",
    ]


@pytest.mark.parametrize("flags", [["--json", "--spans"], []])
def test_threads_change_nothing_and_the_rows_before_a_bad_one_are_answered(flags, tmp_path):
    generator = random.Random(0)
    words = " ".join(SENTENCES.values()).split()
    lines = [f'{{"text": "{" ".join(generator.sample(words, 4))}"}}\n' for _ in range(1500)]
    path = tmp_path / "texts.jsonl"
    path.write_text("".join([*lines, '{"text": \n', *lines]), encoding="utf-8")
    one, four = (
        textlite("langid", "--input", path, "--threads", count, *flags, status=1) for count in [1, 4]
    )
    assert (one.stdout, one.stderr) == (four.stdout, four.stderr)
    assert one.stdout.count("\n") == 1500 and "line 1501" in one.stderr


def test_each_line_is_answered_before_the_next_comes():
    command = [BINARY, "langid", "--input", "-", "--threads", "4", "--top-k", "1", "--json"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8"
    ) as process:
        for code, sentence in SENTENCES.items():
            print(sentence, file=process.stdin, flush=True)
            assert f'"label": "{code}"' in process.stdout.readline()


def test_a_cut_is_marked():
    texts = ["é" * 2046, "é" * 2047]
    assert [line.get("truncated", False) for line in json_lines("langid", *texts)] == [False, True]
    assert "was cut" in textlite("langid", *texts).stderr


@pytest.mark.parametrize(("model", "most_bytes"), [(BUILT_IN, 4e6), (SMALL, 1e6)], ids=["built-in", "small"])
def test_mediapipe_gives_our_scores(model, most_bytes):
    """It sees no vowel signs, so texts that have them get only the same language."""
    texts = [
        *(text for code, text in SENTENCES.items() if code != "hi"),
        "hola",
        "so long",
        "Wir sagen спасибо",
    ]
    answers = mediapipe_tasks.detect_language(model, texts)
    for ours, theirs in zip(rankings(texts, "--model", model), answers, strict=True):
        assert theirs == pytest.approx(
            {label: score for label, score in ours.items() if score >= 0.1 and label != "und"}, abs=1e-4
        )
    answers = mediapipe_tasks.detect_language(model, WITH_VOWEL_SIGNS.values())
    assert [max(answer, key=answer.get) for answer in answers] == list(WITH_VOWEL_SIGNS)
    assert model.stat().st_size <= most_bytes


@pytest.mark.models
def test_mediapipes_own_detector_as_the_model():
    detector = shared("models/tflite/text/language_detector.tflite")
    assert languages([SENTENCES["de"], "42"], "--model", detector) == ["de", "und"]
