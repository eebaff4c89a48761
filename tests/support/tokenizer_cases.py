"""Tiny tokenizers of every class that transformers builds in code, with their settings varied.

After a change here, run tools/make_tokenizer_fixtures.py under transformers 4 and under 5.
"""

import functools
import string
from dataclasses import dataclass, field

from tokenizers import Tokenizer, models, processors
from tokenizers import normalizers as N
from tokenizers import pre_tokenizers as P

from support.small_tokenizers import parse_sentencepiece, train_sentencepiece, write_files

RELEASES = {4: "4.57.3", 5: "5.27.1"}
PAIRS = [
    ("The Café's film, 中文 12", "the ﬁne ``film''"),
    ("a [MASK] or <mask> the <x> [X]", "The  end"),
    ("  \tthe\u00a0 \u2003film 12, \u200b end\u2028a ", " the<ctl> a<usr>b <s>\u0085 \n"),
]

WORDS = ["the", "The", "film", "fine", "cafe", "café", "Café", "end", "中文"]
CHARACTERS = [*string.ascii_letters, *"12,'\"`[]<>é中文"]
BERT_SPECIALS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
ROBERTA_SPECIALS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
MERGES = [("t", "h"), ("th", "e"), ("Ġ", "the"), ("e", "n"), ("en", "d"), ("Ġ", "a")]


def numbered(tokens):
    return {token: index for index, token in enumerate(dict.fromkeys(tokens))}


def as_json(model, specials, normalizer, splitter):
    """Its template is of the model's own kind, and gives the second text a type of 1."""
    tokenizer = Tokenizer(model)
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, splitter
    tokenizer.add_special_tokens(specials)
    first, last = ("[CLS]", "[SEP]") if "[CLS]" in specials else ("<s>", "</s>")
    tokenizer.post_processor = processors.TemplateProcessing(
        f"{first} $A {last}",
        f"{first} $A {last} $B:1 {last}:1",
        [(token, tokenizer.token_to_id(token)) for token in (first, last)],
    )
    return {"tokenizer.json": tokenizer.to_str()}


def wordpiece(specials, source):
    tokens = numbered([*specials, *WORDS, *CHARACTERS, *(f"##{letter}" for letter in CHARACTERS)])
    if source == "files":
        return {"vocab.txt": "\n".join(tokens)}
    # Cased, which no class is unless its settings say so.
    model = models.WordPiece(tokens, unk_token="[UNK]")
    return as_json(model, specials, N.BertNormalizer(lowercase=False), P.Whitespace())


def byte_level(specials, source):
    tokens = numbered([*specials, *sorted(P.ByteLevel.alphabet()), *map("".join, MERGES)])
    if source == "files":
        lines = "".join(f"{left} {right}\n" for left, right in MERGES)
        return {"vocab.json": tokens, "merges.txt": "#version: 0.2\n" + lines}
    return as_json(models.BPE(tokens, MERGES), specials, N.Lowercase(), P.ByteLevel(add_prefix_space=True))


def moses(specials, _):
    letters = [letter + end for letter in CHARACTERS for end in ("", "</w>")]
    extras = [f"<special{number}>" for number in range(10)]
    tokens = numbered([*specials[:4], *extras, *letters, "th", "the</w>"])
    return {"vocab.json": tokens, "merges.txt": "t h\nth e</w>\n"}


@functools.cache
def sentencepiece_template():
    return train_sentencepiece("bpe")


def unigram(file, specials, source):
    """fairseq's models renumber the pieces of their SentencePiece file."""
    ordinary = [(f"▁{word}", -2.0) for word in WORDS] + [(letter, -4.0) for letter in ["▁", *CHARACTERS]]
    ordinary.append(("2,", -3.0))
    model = parse_sentencepiece(sentencepiece_template())
    if source == "bpe":  # as Unigram, "the" is "▁t he"; as BPE, "▁th e"
        pieces = ["th", "▁th", "▁t", "he", "fi", "lm", "film", "en", "nd", "▁end", "▁", *CHARACTERS]
        ordinary = [(piece, -float(rank)) for rank, piece in enumerate(dict.fromkeys(pieces))]
    unknown = next(token for token in specials if "unk" in token.lower())
    if source == "json":
        vocabulary = models.Unigram([(token, 0.0) for token in specials] + ordinary, specials.index(unknown))
        normalizer = N.Sequence([N.Precompiled(model.normalizer_spec.precompiled_charsmap), N.Lowercase()])
        return as_json(vocabulary, specials, normalizer, P.Metaspace())
    leading = ["<unk>", "<s>", "</s>"] if specials == ROBERTA_SPECIALS else specials
    del model.pieces[:]
    for token in leading:
        model.pieces.add(piece=token, score=0, type="UNKNOWN" if token == unknown else "CONTROL")
    for piece, score in ordinary:
        model.pieces.add(piece=piece, score=score)
    model.pieces.add(piece="<ctl>", score=-50, type="CONTROL")
    model.pieces.add(piece="<usr>", score=0, type="USER_DEFINED")
    model.trainer_spec.model_type = model.trainer_spec.BPE if source == "bpe" else model.trainer_spec.UNIGRAM
    model.trainer_spec.unk_id, model.trainer_spec.unk_piece = leading.index(unknown), unknown
    return {file: model.SerializeToString()}


ALBERT_SPECIALS = ["<pad>", "<unk>", "[CLS]", "[SEP]", "[MASK]"]
BERT_SWITCHES = [{"do_lower_case": False}, {"strip_accents": False, "tokenize_chinese_chars": False}]
WITH_TYPES = {"model_input_names": ["input_ids", "token_type_ids", "attention_mask"]}
WITHOUT_TYPES = {"model_input_names": ["input_ids", "attention_mask"]}
bert_files = functools.partial(wordpiece, BERT_SPECIALS)
fairseq_files = functools.partial(unigram, "sentencepiece.bpe.model", ROBERTA_SPECIALS)

# The class, a model type that has it, its files, and the settings to try beside the defaults.
CLASSES = {
    "BertTokenizer": (
        "bert",
        bert_files,
        [
            *BERT_SWITCHES,
            WITHOUT_TYPES,
            {"additional_special_tokens": ["<x>"]},
            {"extra_special_tokens": {"entity_token": "<x>"}},
        ],
    ),
    "ElectraTokenizer": ("electra", bert_files, []),
    "DistilBertTokenizer": ("bert", bert_files, [WITH_TYPES]),
    "PreTrainedTokenizerFast": ("bert", bert_files, [WITH_TYPES, WITHOUT_TYPES, {"do_lower_case": True}]),
    "MPNetTokenizer": ("mpnet", functools.partial(wordpiece, [*ROBERTA_SPECIALS, "[UNK]"]), BERT_SWITCHES),
    "RobertaTokenizer": (
        "roberta",
        functools.partial(byte_level, ROBERTA_SPECIALS),
        [{"add_prefix_space": True}],
    ),
    "DebertaTokenizer": (
        "deberta",
        functools.partial(byte_level, BERT_SPECIALS),
        [{"add_prefix_space": True}],
    ),
    "XLMTokenizer": ("xlm", functools.partial(moses, ROBERTA_SPECIALS), [WITH_TYPES]),
    "FlaubertTokenizer": ("flaubert", functools.partial(moses, ROBERTA_SPECIALS), [{"do_lowercase": True}]),
    "AlbertTokenizer": (
        "albert",
        functools.partial(unigram, "spiece.model", ALBERT_SPECIALS),
        [{"do_lower_case": False, "keep_accents": True}, WITH_TYPES, {"additional_special_tokens": ["<x>"]}],
    ),
    "BigBirdTokenizer": (
        "big_bird",
        functools.partial(unigram, "spiece.model", [*ALBERT_SPECIALS, "<s>", "</s>"]),
        [],
    ),
    "DebertaV2Tokenizer": (
        "deberta-v2",
        functools.partial(unigram, "spm.model", BERT_SPECIALS),
        [{"do_lower_case": True, "split_by_punct": True}, {"add_prefix_space": False}],
    ),
    "XLMRobertaTokenizer": ("xlm-roberta", fairseq_files, [{"add_prefix_space": False}]),
    "CamembertTokenizer": ("camembert", fairseq_files, []),
}


@dataclass(frozen=True)
class TokenizerCase:
    class_name: str
    source: str
    settings: dict = field(default_factory=dict)

    @property
    def name(self):
        switches = [f"{key}={value}" for key, value in self.settings.items()]
        return " ".join([self.class_name, self.source, *switches])

    def write(self, folder, release):
        model_type, files, _ = CLASSES[self.class_name]
        configs = {
            "config.json": {"model_type": model_type, "transformers_version": RELEASES[release]},
            "tokenizer_config.json": {"tokenizer_class": self.class_name, **self.settings},
        }
        return write_files(folder, files(self.source) | configs)


ONLY_SOURCE = {"PreTrainedTokenizerFast": ["json"], "XLMTokenizer": ["files"], "FlaubertTokenizer": ["files"]}
TOKENIZER_CASES = [
    TokenizerCase(class_name, source, settings)
    for class_name, (_, _, variants) in CLASSES.items()
    for source in ONLY_SOURCE.get(class_name, ["files", "json"])
    for settings in [{}, *variants]
] + [
    TokenizerCase(f"{family}Tokenizer", "bpe")
    for family in ["Albert", "BigBird", "DebertaV2", "XLMRoberta"]  # transformers 5 cannot load CamemBERT's
]
