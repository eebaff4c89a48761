"""A language identifier that weighs words, and texts for the built-in one."""

from support.data import FIXTURES

TEXTS = {
    "markup": '<p class="a">Schönes &amp; [b]gutes[/b] Wetter</p><script>x()</script> `code` :smile: {name}',
    "addresses": "@zoë #tag_1 C# amig@s a@b.org www.example.com/a?b=1 x9Kq2LmZp0 [url=http://a.b]see[/url]",
    "scripts": "Sooooo goood! Завтра утром. ｷｮｳﾊ 明日ㅋㅋㅋ e\u0301\u200d ﬁ oʻzbek مـرحبا कल सुबह ⓐ𝐚 (ກ)",
}


def identifiers(_scratch):
    yield "words", (FIXTURES.parent / "compatibility" / "files" / "languages_by_words.tflite").read_bytes()


def texts(_scratch):
    for name, text in TEXTS.items():
        yield name, text.encode()
