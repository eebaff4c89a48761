"""Published tokenizers, on text in many languages and on odd text."""

import json
import shutil

import pytest
from support.data import hub_checkpoint, shared
from support.small_tokenizers import parse_sentencepiece
from support.texts import assert_same_as_tokenizers, many_languages, odd_texts
from tokenizers import AddedToken, Regex, Tokenizer, models, processors
from tokenizers import normalizers as N
from tokenizers import pre_tokenizers as P

pytestmark = [pytest.mark.models, pytest.mark.unsanitized]


def texts():
    return odd_texts(500) + many_languages()


@pytest.mark.models
@pytest.mark.parametrize(
    "name",
    [
        "distilbert/distilbert-base-cased-distilled-squad",
        "sentence-transformers/all-mpnet-base-v2",
        "FacebookAI/roberta-base",
        "FacebookAI/xlm-roberta-base",
    ],
)
def test_tokenizer_json_from_the_hub(name):
    folder = hub_checkpoint(name, weights=False)
    reference = Tokenizer.from_file(str(folder / "tokenizer.json"))
    if "xlm-roberta" in name:  # transformers 4, which saved it, puts its class's own mask token in
        reference.add_special_tokens([greedy("<mask>")])
    assert_same_as_tokenizers(folder, reference, texts())


@pytest.mark.models
@pytest.mark.parametrize("name", ["sentence-transformers/all-mpnet-base-v2", "FacebookAI/roberta-base"])
def test_vocabulary_files_give_what_tokenizer_json_does(tmp_path, name):
    folder = hub_checkpoint(name, weights=False)
    bare = shutil.copytree(
        folder, tmp_path / "bare", ignore=shutil.ignore_patterns("tokenizer.json", "*.safetensors")
    )
    reference = Tokenizer.from_file(str(folder / "tokenizer.json"))
    # Only the tokenizer.json knows that MPNet's <unk> is special, beside [UNK].
    odd = [text.replace("<unk>", "") for text in odd_texts(300)]
    assert_same_as_tokenizers(bare, reference, list(zip(odd, reversed(odd), strict=True)))


# What transformers builds from vocabulary files, built here with `tokenizers` alone. test_transformers.py
# holds textlite against transformers itself.


def finished(tokenizer, specials, mask, first="[CLS]", separator="[SEP]"):
    tokenizer.add_special_tokens([*specials.split(), first, separator, mask])
    pair = "{0} $A {1} $B:1 {1}:1" if first == "[CLS]" else "{0} $A {1} {1} $B {1}"
    tokenizer.post_processor = processors.TemplateProcessing(
        f"{first} $A {separator}",
        pair.format(first, separator),
        [(token, tokenizer.token_to_id(token)) for token in (first, separator)],
    )
    return tokenizer


def from_sentencepiece(path, before=(), after=(), splitters=(), reorder=lambda pieces: pieces):
    model = parse_sentencepiece(path.read_bytes())
    pieces = reorder([(piece.piece, piece.score) for piece in model.pieces])
    unknown = next(index for index, (piece, _) in enumerate(pieces) if piece in ("<unk>", "[UNK]"))
    tokenizer = Tokenizer(models.Unigram(pieces, unknown))
    mapping = model.normalizer_spec.precompiled_charsmap
    tokenizer.normalizer = N.Sequence([*before, *([N.Precompiled(mapping)] if mapping else []), *after])
    tokenizer.pre_tokenizer = P.Sequence([*splitters, P.Metaspace()])
    return tokenizer


def greedy(mask):
    return AddedToken(mask, lstrip=True, special=True)


def mobilebert(folder):
    tokenizer = Tokenizer(models.WordPiece.from_file(str(folder / "vocab.txt")))
    tokenizer.normalizer, tokenizer.pre_tokenizer = N.BertNormalizer(), P.BertPreTokenizer()
    return finished(tokenizer, "[PAD] [UNK]", "[MASK]")


def deberta_v1(folder):
    tokenizer = Tokenizer(models.BPE.from_file(str(folder / "vocab.json"), str(folder / "merges.txt")))
    tokenizer.pre_tokenizer = P.ByteLevel(add_prefix_space=False)
    return finished(tokenizer, "[PAD] [UNK]", greedy("[MASK]"))


def albert(folder):
    before = [N.Replace("``", '"'), N.Replace("''", '"'), N.NFKD(), N.StripAccents(), N.Lowercase()]
    tokenizer = from_sentencepiece(folder / "spiece.model", before, splitters=[P.WhitespaceSplit()])
    return finished(tokenizer, "<pad> <unk>", greedy("[MASK]"))


def bigbird(folder):
    after = [N.Replace(Regex(r" +\z"), ""), N.Replace(Regex(" {2,}"), "▁")]
    return finished(
        from_sentencepiece(folder / "spiece.model", after=after), "<s> </s> <pad> <unk>", greedy("[MASK]")
    )


def deberta_v3(folder):
    after = [N.Strip(left=False), N.Replace(Regex(" {2,}"), " ")]
    return finished(from_sentencepiece(folder / "spm.model", after=after), "[PAD] [UNK]", "[MASK]")


def camembert(folder):
    front = [("<s>NOTUSED", 0), ("<pad>", 0), ("</s>NOTUSED", 0), ("<unk>", 0), ("<unk>NOTUSED", -100)]
    tokenizer = from_sentencepiece(
        folder / "sentencepiece.bpe.model",
        splitters=[P.WhitespaceSplit()],
        reorder=lambda pieces: [*front, *pieces[1:], ("<mask>", 0)],
    )
    return finished(tokenizer, "<pad> <unk>", greedy("<mask>"), "<s>", "</s>")


def modernbert(folder):
    return Tokenizer.from_file(str(folder / "tokenizer.json"))


@pytest.mark.parametrize(
    "name", ["mobilebert", "modernbert", "albert", "deberta-v1", "deberta-v3", "camembert", "bigbird"]
)
def test_family(tmp_path, name):
    folder = shutil.copytree(shared(f"data/tokenizers/{name}"), tmp_path / name)
    if name == "bigbird":
        (folder / "config.json").write_text(json.dumps({"model_type": "big_bird"}))
    reference = globals()[name.replace("-", "_")](folder)
    assert_same_as_tokenizers(folder, reference, texts())
