"""Measures the built-in language models, on Tatoeba's sentences and beside Lingua, eld and franc.

usage: languages.py [peers] [speed] [threads] [scores] [spans] [unknown]

All parts take about eight minutes, since `unknown` trains a model.
"""

import random
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support import languages as measures
from support.languages import BUILT_IN, SMALL
from timing import OURS, Contender, Race, milliseconds
from train import print_race, timed, without_loading, write_lines
from workloads import DATA, ROOT, TEXTLITE

MODELS = {"built-in": BUILT_IN, "small": SMALL}
TATOEBA = measures.read_samples(DATA / "langid" / "tatoeba.tsv")
LANGUAGES = sorted({sample.language for sample in TATOEBA})

# From the languages to choose among, and the texts, to a language for each text.
Peer = Callable[[list[str], list[str]], list[str]]


def lingua_languages() -> dict[str, Any]:
    from lingua import Language

    return {language.iso_code_639_1.name.lower(): language for language in Language.all()}


def lingua_detector(languages: list[str]) -> Any:
    from lingua import LanguageDetectorBuilder

    builder = LanguageDetectorBuilder.from_languages(*map(lingua_languages().get, languages))
    return builder.with_preloaded_language_models().build()


def ask_lingua(languages: list[str], texts: list[str]) -> list[str]:
    answers = map(lingua_detector(languages).detect_language_of, texts)
    return [answer.iso_code_639_1.name.lower() if answer else "und" for answer in answers]


def ask_node(peer: str, languages: list[str], texts: list[str]) -> list[str]:
    command = ["node", str(ROOT / "bench" / "node" / "languages.js"), peer, ",".join(languages)]
    return subprocess.check_output(command, input="\n".join(texts), text=True).split("\n")


def beside_peer(name: str, known: list[str], peer: Peer) -> None:
    shared = [language for language in LANGUAGES if language in known]
    cuts = [
        [sample for sample in cut if sample.language in shared]
        for cut in measures.words_pairs_and_sentences(TATOEBA).values()
    ]

    def print_row(title: str, accuracies: list[float]) -> None:
        print(f"  {title:34}", *(f"{100 * each:6.1f}" for each in accuracies), flush=True)

    print(f"{len(shared)} languages of {name}; words, pairs and sentences:", *map(len, cuts))
    print_row(name, [measures.accuracy(cut, peer(shared, [text for text, _ in cut])) for cut in cuts])
    for title, model in MODELS.items():
        for among, flags in {"among these": ["--languages", ",".join(shared)], "among all": []}.items():
            print_row(
                f"{title}, {among}", [measures.our_accuracy(cut, "--model", model, *flags) for cut in cuts]
            )


def peers(_folder: Path) -> None:
    beside_peer("Lingua", list(lingua_languages()), ask_lingua)
    for name in ["eld", "franc"]:
        beside_peer(name, ask_node(name, [], []), partial(ask_node, name))


def speed(folder: Path) -> None:
    """Lingua chooses among the shared languages alone, and reads and writes no file."""
    shared = [language for language in LANGUAGES if language in lingua_languages()]
    texts = [text for text, language in TATOEBA if language in shared][::4]
    detector = lingua_detector(shared)
    repeats = 20
    file = write_lines(folder / "texts.txt", texts * repeats)
    ours = without_loading(file, TEXTLITE, "langid", "--json", "--top-k", 1, "--threads", 1, "--input")
    contenders: dict[str, Contender] = {
        OURS: lambda: ours() / repeats,
        "Lingua": lambda: milliseconds(lambda: list(map(detector.detect_language_of, texts))),
    }
    print_race("Tatoeba's sentences", contenders, len(texts))


def threads(folder: Path) -> None:
    """Two processes at once show what the machine's two cores can give."""
    file = write_lines(folder / "texts.txt", [text for text, _ in TATOEBA] * 6)
    command = [str(TEXTLITE), "langid", "--json", "--input", str(file), "--threads"]

    def two_processes() -> None:
        with subprocess.Popen([*command, "1"], stdout=subprocess.DEVNULL):
            timed(*command, 1)

    contenders: dict[str, Contender] = {
        OURS: lambda: timed(*command, 2),
        "one thread": lambda: timed(*command, 1),
        "two processes, each": lambda: milliseconds(two_processes) / 2,
    }
    Race.run(contenders, 5).report("Two threads")


def scores(_folder: Path) -> None:
    for title, model in MODELS.items():
        for cut, samples in measures.words_pairs_and_sentences(TATOEBA).items():
            marks = measures.confident_marks(samples, "--model", model)
            print(
                f"{title}, {cut}: {len(marks) / len(samples):.1%} confident, {fmean(marks):.1%} of them right"
            )
        chat = measures.our_accuracy(measures.read_samples(measures.CHAT_MESSAGES), "--model", model)
        print(f"{title}, chat messages: {chat:.1%} right")


def spans(_folder: Path) -> None:
    for title, model in MODELS.items():
        right = measures.rightly_labelled_characters(TATOEBA, "--model", model)
        split = measures.share_wrongly_split(TATOEBA, "--model", model)
        print(f"{title}, spans: {right:.1%} of characters right, {split:.1%} of one-language texts split")


def unknown(folder: Path) -> None:
    left_out = sorted(random.Random(0).sample(LANGUAGES, 10))
    model = folder / "fewer.tflite"
    command = ["tools/make-language-model", DATA / "langid", "4MB", model, *left_out]
    subprocess.run(list(map(str, command)), cwd=ROOT, check=True, capture_output=True)
    counts = {}
    for language in left_out:
        sentences = [sample for sample in TATOEBA if sample.language == language]
        counts[language] = len(measures.confident_marks(sentences, "--model", model)), len(sentences)
    confident, total = map(sum, zip(*counts.values(), strict=True))
    each = ", ".join(f"{language} {count / among:.0%}" for language, (count, among) in counts.items())
    print(f"Left out of training, and named with confidence: {confident / total:.1%} ({each})")


def main() -> None:
    parts = {part.__name__: part for part in [peers, speed, threads, scores, spans, unknown]}
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
