"""An export for each kind of stored tokenizer, each in another family of encoders."""

import json
from pathlib import Path
from types import SimpleNamespace

from compatibility.make.checkpoints import POSITIONS, small_checkpoint
from compatibility.make.exports import CLASSES, ORACLE, class_examples, token_examples
from compatibility.make.records import record
from sentencepiece import SentencePieceProcessor
from support.exports import export
from support.moses import word_finder
from support.small_tokenizers import parse_sentencepiece, train_sentencepiece, write_files
from tokenizers import AddedToken, Regex, Tokenizer, models, processors, trainers
from tokenizers import normalizers as N
from tokenizers import pre_tokenizers as P

CORPUS = [
    "the film was good, and the films that followed were better",
    "it isn't a very good movie: the acting is bad and the story is thin",
    "Mr. Smith paid 12.50 for the café's fine cake on 3 May",
    "who was in the film, and where was it made?",
]
TEXTS = ["The film isn't  good.", "Mr. Smith's ﬁne café, 12.50 — 猫 😀", ""]
SPECIALS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
FRAME = processors.TemplateProcessing("<s> $A </s>", "<s> $A </s> </s> $B </s>", [("<s>", 0), ("</s>", 2)])


def checkpoint_with(case, vocabulary, files):
    checkpoint = small_checkpoint(f"{case}+text-classification", vocabulary=vocabulary)
    for old in checkpoint.glob("tokenizer*.json"):
        old.unlink()
    return write_files(checkpoint, files)


def from_tokenizer_json(path, family, tokenizer, limit=POSITIONS, texts=TEXTS):
    settings = {"tokenizer_class": "PreTrainedTokenizerFast"}
    files = {"tokenizer.json": tokenizer.to_str(), "tokenizer_config.json": settings}
    export(checkpoint_with(family, tokenizer.get_vocab_size(), files), path)

    def encode(*texts, max_length):
        tokenizer.enable_truncation(max_length)
        return tokenizer.encode(*texts)

    inputs = [*zip(texts), (CORPUS[3], CORPUS[0][:17]), (" ".join(CORPUS * 3),)]
    examples = class_examples(path, inputs, limit, encode=encode)
    tokens = token_examples(inputs, limit, encode)
    for example in tokens:  # An encoding spells some tokens as the text has them, not as the vocabulary does.
        example["answer"]["tokens"] = list(map(tokenizer.id_to_token, example["answer"]["ids"]))
    return record("text-classification", ORACLE, examples, labels=CLASSES, tokens=tokens)


def from_ids(path, oracle, ids_of):
    """For oracles that give neither offsets nor pairs."""

    def encode(text, max_length):
        ids = ids_of(text)
        return SimpleNamespace(
            ids=ids, attention_mask=[1] * len(ids), type_ids=[0] * len(ids), overflowing=[]
        )

    tokens = [{"text": text, "answer": {"ids": ids_of(text)}} for text in TEXTS]
    examples = class_examples(path, zip(TEXTS), encode=encode)
    return record("text-classification", f"LiteRT, with {oracle}", examples, labels=CLASSES, tokens=tokens)


def trained(model, trainer, normalizer, splitter, frame=FRAME):
    tokenizer = Tokenizer(model)
    tokenizer.normalizer, tokenizer.pre_tokenizer, tokenizer.post_processor = normalizer, splitter, frame
    tokenizer.train_from_iterator(CORPUS, trainer)
    return tokenizer


def small_sentencepiece(model_type, size=70, **options):
    """With a character map of two rules, since the usual one takes 240 kB."""
    Path("rules.tsv").write_text("FB01\t66 69\n2014\t2D\n")
    return train_sentencepiece(model_type, CORPUS, size, normalization_rule_tsv="rules.tsv", **options)


def byte_level(path):
    trainer = trainers.BpeTrainer(
        vocab_size=290, special_tokens=SPECIALS, initial_alphabet=P.ByteLevel.alphabet(), show_progress=False
    )
    frame = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), add_prefix_space=False)
    tokenizer = trained(models.BPE(), trainer, N.NFC(), P.ByteLevel(add_prefix_space=False), frame)
    tokenizer.add_special_tokens([AddedToken("<mask>", lstrip=True, special=True)])
    return from_tokenizer_json(path, "modernbert", tokenizer, texts=[*TEXTS, "a <mask> film"])


def unigram(path):
    character_map = parse_sentencepiece(small_sentencepiece("unigram")).normalizer_spec.precompiled_charsmap
    normalizer = N.Sequence([N.Precompiled(character_map), N.Replace(Regex(" {2,}"), " ")])
    trainer = trainers.UnigramTrainer(
        vocab_size=70, special_tokens=SPECIALS, unk_token="<unk>", show_progress=False
    )
    return from_tokenizer_json(
        path, "deberta-v2", trained(models.Unigram(), trainer, normalizer, P.Metaspace())
    )


def whole_words(path):
    """With the steps that the other files lack."""
    rewriters = [N.Nmt(), N.NFKC(), N.NFKD(), N.StripAccents(), N.NFD(), N.Lowercase(), N.Strip()]
    normalizer = N.Sequence([*rewriters, N.Replace("movie", "film"), N.Prepend("the ")])
    splitters = [
        P.Metaspace("_", prepend_scheme="first", split=False),
        P.CharDelimiterSplit("_"),
        P.WhitespaceSplit(),
        P.Split(Regex("ing|ed"), "isolated"),
        P.Split("-", "merged_with_next"),
        P.Punctuation("contiguous"),
        P.Digits(individual_digits=True),
        P.Whitespace(),
    ]
    trainer = trainers.WordLevelTrainer(special_tokens=SPECIALS, show_progress=False)
    tokenizer = trained(models.WordLevel(unk_token="<unk>"), trainer, normalizer, P.Sequence(splitters))
    tokenizer.add_tokens([AddedToken("good film", single_word=True, rstrip=True)])
    return from_tokenizer_json(path, "roberta", tokenizer, POSITIONS - 2, [*TEXTS, " A GOOD MOVIE  acting"])


def sentencepiece_bpe(path):
    file = small_sentencepiece("bpe", 330, byte_fallback=True)
    pieces = SentencePieceProcessor(model_proto=file)
    export(checkpoint_with("big_bird", len(pieces), {"spiece.model": file}), path)
    first, last = pieces.piece_to_id(["[CLS]", "[SEP]"])
    return from_ids(path, "the ids of sentencepiece", lambda text: [first, *pieces.encode(text), last])


def moses(path):
    words = word_finder("en", lower=True)
    specials = ["<s>", "</s>", "<pad>", "<unk>", "<special0>", "<special1>"]
    trainer = trainers.BpeTrainer(
        vocab_size=90, special_tokens=specials, end_of_word_suffix="</w>", show_progress=False
    )
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>", end_of_word_suffix="</w>"))
    tokenizer.train_from_iterator([word for text in CORPUS + TEXTS for word in words(text)], trainer)
    merges = "".join(f"{left} {right}\n" for left, right in json.loads(tokenizer.to_str())["model"]["merges"])
    files = {"vocab.json": tokenizer.get_vocab(), "merges.txt": merges}
    export(checkpoint_with("xlm", tokenizer.get_vocab_size(), files), path)

    def ids_of(text):
        return [0, *(token.id for word in words(text) for token in tokenizer.model.tokenize(word)), 1]

    return from_ids(path, "the words of sacremoses and the ids of tokenizers", ids_of)


RECIPES = {
    "byte_level_bpe.tflite": byte_level,
    "unigram.tflite": unigram,
    "whole_words.tflite": whole_words,
    "sentencepiece_bpe.tflite": sentencepiece_bpe,
    "moses.tflite": moses,
}
