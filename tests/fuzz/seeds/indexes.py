"""Indexes of the model that the target holds."""

import json

from support.cli import ROOT, textlite

FILES = ROOT / "tests" / "compatibility" / "files"
TEXTS = [
    "die Häuser und das Auto",
    "nous avons chanté dans la rue",
    "я не читал книги и журналы",
    "οι δρόμοι και τα σπίτια",
    "bu kitapları ve bir kalemi",
    "ذهب إلى المدرسة في الصباح",
    "இது ஒரு புத்தகங்கள்",
    "ภาษาไทย コンピューター XK-49 C++",
]


def files(scratch):
    yield "released", (FILES / "search" / "documents.index").read_bytes()
    path = scratch / "languages.index"
    textlite("index", FILES / "embedder_with_prompts.tflite", "-", path, stdin=json.dumps(TEXTS))
    yield "languages", path.read_bytes()
