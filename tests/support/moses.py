"""The words of XLM's and FlauBERT's tokenizers, by sacremoses."""

import unicodedata

from sacremoses import MosesPunctNormalizer, MosesTokenizer


def word_finder(language, lower=False):
    normalizer = MosesPunctNormalizer(language, pre_replace_unicode_punct=True)
    splitter = MosesTokenizer(language)

    def words(text):
        if language == "fr":
            text = unicodedata.normalize("NFC", text.replace("``", '"').replace("''", '"'))
            text = text.lower() if lower else text
        text = "".join(c for c in normalizer.normalize(text) if unicodedata.category(c)[0] != "C")
        text = splitter.tokenize(text, escape=False, return_str=True)
        if lower and language == "en":
            text = "".join(
                c for c in unicodedata.normalize("NFD", text.lower()) if unicodedata.category(c) != "Mn"
            )
        return text.split()

    return words
