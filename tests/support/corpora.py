"""Small labelled corpora in which each label has words of its own."""

import csv
import random

TOPICS = {
    "billing": "invoice refund charged payment receipt subscription price overcharged",
    "login": "password account locked username reset signin verification authenticator",
    "shipping": "parcel delivery courier tracking arrived package shipment address",
}
FILLER = "please help my the is was not can you today again about with thanks why it this urgent café"
ODD_TEXTS = [
    "My PARCEL wasn't at the Address!",
    "refund 12,50 € 😀 ÉTÉ straße Ελλάδα 快递 ꭰᎠ e\u0301",
    "  password\t\n",
    "12345",
    "invoice " * 300,
]


def sentence(generator, *topics, filler=4):
    words = generator.choices(FILLER.split(), k=filler)
    for topic in topics:
        words += generator.sample(TOPICS[topic].split(), 2)
    generator.shuffle(words)
    return " ".join(words)


def tickets(count=150, seed=0):
    generator = random.Random(seed)
    topics = [list(TOPICS)[row % len(TOPICS)] for row in range(count)]
    return [(sentence(generator, topic), topic) for topic in topics]


def write_csv(path, rows, header=("text", "label"), **dialect):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows([header, *rows])
    return path


def language_rows():
    """Shuffled words of English, French, Russian and Japanese."""
    words = {
        "en": "the weather will be much better tomorrow morning and we shall walk",
        "fr": "le temps sera bien meilleur demain matin et nous irons à pied",
        "ru": "завтра утром погода будет намного лучше",
        "ja": "明日の 朝は 天気が ずっと 良く なるでしょう",
    }
    generator = random.Random(0)
    return [(" ".join(generator.sample(words[code].split(), 5)), code) for code in list(words) * 100]


def write_word_lists(folder):
    """More English for `language_rows`, and German, which they lack."""
    folder.mkdir()
    lists = {
        "en": "the of and to with through which",
        "de": "das wird viel sein morgen besser wetter früh zu",
    }
    for code, words in lists.items():
        (folder / f"{code}.txt").write_text("\n".join(words.split()), encoding="utf-8")
    return folder
