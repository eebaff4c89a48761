import random
import unicodedata

import pytest
from support import mediapipe_tasks
from support.cli import ROOT, error_of, json_lines, scores_by_label, textlite
from support.corpora import write_csv
from support.data import shared

BUILT_IN = ROOT / "src" / "device" / "langid" / "languages.tflite"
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
        "ສະບາຍດີ ທຸກຄົນ",
    ]
    assert languages(texts) == ["und"] * len(texts)


def test_languages_and_top_k():
    ranking = rankings(["O tempo será muito melhor amanhã"], "--languages", "EN, es,de")[0]
    assert next(iter(ranking)) == "es" and set(ranking) == {"en", "es", "de"}
    assert sum(ranking.values()) == pytest.approx(1)
    assert languages(["123"], "--languages", "en,fr") == ["und"]
    assert [len(rankings([SENTENCES["en"]], "--top-k", count)[0]) for count in [2, 0]] == [2, 126]
    assert "no language 'english'" in error_of("langid", "hello", "--languages", "english")
    assert textlite("langid", SENTENCES["fr"]).stdout.startswith("fr ")


def test_a_cut_is_marked():
    texts = ["é" * 2046, "é" * 2047]
    assert [line.get("truncated", False) for line in json_lines("langid", *texts)] == [False, True]
    assert "was cut" in textlite("langid", *texts).stderr


def test_mediapipe_gives_our_scores():
    texts = list(SENTENCES.values())
    for ours, theirs in zip(rankings(texts), mediapipe_tasks.detect_language(BUILT_IN, texts), strict=True):
        assert theirs == pytest.approx(
            {label: score for label, score in ours.items() if score >= 0.2}, abs=1e-5
        )
    assert BUILT_IN.stat().st_size <= 1_500_000


@pytest.mark.models
def test_mediapipes_own_detector_as_the_model():
    detector = shared("models/tflite/text/language_detector.tflite")
    assert languages([SENTENCES["de"], "42"], "--model", detector) == ["de", "und"]


def test_an_identifier_of_ones_own(tmp_path):
    generator = random.Random(0)
    rows = [(" ".join(generator.sample(SENTENCES[code].split(), 5)), code) for code in ["en", "fr"] * 100]
    model = tmp_path / "model.tflite"
    textlite("train", write_csv(tmp_path / "data.csv", rows), model, "--task", "language-identification")
    assert languages(["tomorrow", "meilleur", "xkqzj vbnwq"], "--model", model) == ["en", "fr", "und"]
