"""Tokenizers with every kind of step and subword model. They are not trained, so they never vary."""

import functools
import io
import tempfile

import numpy as np
import sentencepiece
from fuzz.seeds.bundles import bundle
from fuzz.seeds.checkpoints import write_narrow
from support import android
from support.checkpoints import WORDS
from support.exports import export
from support.metadata import metadata_entries
from support.small_tokenizers import parse_sentencepiece, write_files
from tokenizers import AddedToken, Regex, Tokenizer, models, processors
from tokenizers import normalizers as N
from tokenizers import pre_tokenizers as P

SPECIALS = ["[UNK]", "[CLS]", "[SEP]", "<s>", "</s>", "<unk>", "<pad>", "<mask>", "<special1>"]
MERGES = [("t", "h"), ("th", "e"), ("Ġ", "a"), ("i", "s</w>")]
TOKENS = [*SPECIALS, *"Ġ▁adefhilmst中", "s</w>", "<0xC3>", "##s", "中文", *map("".join, MERGES)]
IDS = {token: index for index, token in enumerate(TOKENS)}
MANIFEST_TOKENIZER = 7


@functools.cache
def sentencepiece_model(model_type):
    """With three rules in place of the usual character map, which takes 200 KB."""
    model = io.BytesIO()
    with tempfile.NamedTemporaryFile("w") as rules:
        print("FB01\t66 69\n65 308\tEB\n54\t74", file=rules, flush=True)
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter([WORDS]),
            model_writer=model,
            model_type=model_type,
            vocab_size=40,
            hard_vocab_limit=False,
            control_symbols=["[CLS]", "[SEP]"],
            user_defined_symbols=["film"],
            normalization_rule_tsv=rules.name,
            pad_id=3,
            num_threads=1,
            minloglevel=2,
        )
    parsed = parse_sentencepiece(model.getvalue())
    parsed.normalizer_spec.ClearField("normalization_rule_tsv")  # a path that differs each time
    return parsed.SerializeToString()


def character_map():
    return parse_sentencepiece(sentencepiece_model("bpe")).normalizer_spec.precompiled_charsmap


def as_json(model, normalizers, splitters, frame):
    tokenizer = Tokenizer(model)
    tokenizer.normalizer, tokenizer.pre_tokenizer = N.Sequence(normalizers), P.Sequence(splitters)
    tokenizer.post_processor = frame
    tokenizer.add_special_tokens([AddedToken("<mask>", lstrip=True, special=True)])
    tokenizer.add_tokens([AddedToken("Film", single_word=True, rstrip=True)])
    return {"tokenizer.json": tokenizer.to_str()}


def json_tokenizers():
    bert = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    roberta = processors.RobertaProcessing(("</s>", 4), ("<s>", 3))
    template = processors.TemplateProcessing("$A </s>", "$B:1 </s> $A:0", [("</s>", 4)])
    rewriting = [
        N.NFKD(),
        N.StripAccents(),
        N.Nmt(),
        N.Strip(),
        N.Replace(Regex(r"\s+"), " "),
        N.Prepend("▁"),
    ]
    cutting = [P.Split(Regex(r"\d"), "merged_with_next"), P.Punctuation(), P.Digits(), P.Whitespace()]
    pieces = [(token, -1.0 - len(token) % 3) for token in TOKENS]
    suffixed = models.BPE(IDS, MERGES, unk_token="<unk>", end_of_word_suffix="</w>", byte_fallback=True)
    mapping = [N.Precompiled(character_map()), N.Replace("''", '"'), N.NFC()]
    return {
        "wordpiece": as_json(models.WordPiece(IDS), [N.BertNormalizer()], [P.BertPreTokenizer()], bert),
        "bytes": as_json(models.BPE(IDS, MERGES), [], [P.ByteLevel()], roberta),
        "suffixes": as_json(suffixed, rewriting, cutting, template),
        "unigram": as_json(models.Unigram(pieces, 0), mapping, [P.Metaspace()], template),
        "words": as_json(models.WordLevel(IDS, "<unk>"), [N.Lowercase()], [P.CharDelimiterSplit(" ")], bert),
    }


def family_tokenizers():
    def family(name, files, **settings):
        return files | {"tokenizer_config.json": {"tokenizer_class": name, **settings}}

    lines = {"vocab.txt": "\n".join(TOKENS), "added_tokens.json": {"new": len(TOKENS)}}
    merged = {"vocab.json": IDS, "merges.txt": "".join(f"{left} {right}\n" for left, right in MERGES)}
    unigram, bpe = sentencepiece_model("unigram"), sentencepiece_model("bpe")
    listed = {"7": {"content": "<mask>", "lstrip": True, "special": True}}
    return {
        "bert": family("Bert", lines, do_lower_case=False, model_max_length=30, truncation_side="left"),
        "electra": family("Electra", lines, additional_special_tokens=["<s>"]),
        "roberta": family("Roberta", merged, add_prefix_space=True, added_tokens_decoder=listed),
        "xlm": family("XLM", merged),
        "flaubert": family("Flaubert", merged),
        "albert": family("Albert", {"spiece.model": unigram}),
        "bigbird": family("BigBird", {"spiece.model": bpe}),
        "deberta": family("DebertaV2", {"spm.model": unigram}, split_by_punct=True),
        "camembert": family("Camembert", {"sentencepiece.bpe.model": unigram}),
    }


def as_files(scratch):
    for name, files in (json_tokenizers() | family_tokenizers()).items():
        yield name, bundle(files)
    yield "regex", bundle({"regex_vocab.txt": "<PAD> 0\n<START> 1\n<UNKNOWN> 2\nbad 3\n"})


def stored(scratch):
    every = json_tokenizers() | family_tokenizers()
    for name in [*json_tokenizers(), "electra", "xlm", "bigbird"]:
        folder = write_narrow(scratch / name, "bert+token-classification")
        for path in folder.glob("tokenizer*"):
            path.unlink()
        write_files(
            folder, {"tokenizer_config.json": {"tokenizer_class": "PreTrainedTokenizerFast"}} | every[name]
        )
        manifest = dict(metadata_entries(export(folder, scratch / "model.tflite")))["TEXTLITE_MANIFEST"]
        yield name, android.unpack(manifest, {MANIFEST_TOKENIZER: np.uint8([])})[MANIFEST_TOKENIZER]
