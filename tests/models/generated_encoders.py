"""Tiny encoders and tokenizers with settings drawn at random, saved by transformers itself."""

import random
from dataclasses import dataclass, field
from pathlib import Path

import torch
import transformers
from support.checkpoint_cases import FAMILIES
from support.checkpoints import random_weight
from support.tokenizer_cases import CLASSES, ONLY_SOURCE, TokenizerCase

TEXTS = ["The Café's film, 中文 12", "the ﬁne ``film''  a <x> NewWord", "end", "the film The end a b c " * 30]
PAIRS = [(TEXTS[0], TEXTS[1]), (TEXTS[2], TEXTS[3]), (TEXTS[3], TEXTS[0])]
TEXT_FAMILIES = [name for name, family in FAMILIES.items() if "fill-mask" in family.heads]
OWN_TOKENIZER = {
    **{model_type: name for name, (model_type, _, _) in CLASSES.items()},
    **dict.fromkeys(["bert", "convbert", "mobilebert", "roformer"], "BertTokenizer"),
    "distilbert": "DistilBertTokenizer",
    "modernbert": "PreTrainedTokenizerFast",
}
PYTHON_TOKENIZERS = ["XLMTokenizer", "FlaubertTokenizer"]


@dataclass
class Draw:
    """The choices of one case, which describe it when it fails."""

    generator: random.Random
    scratch: Path
    choices: dict = field(default_factory=dict)
    # Only a case with a rare choice may be refused.
    is_rare: bool = False

    def pick(self, name, usual, rare=()):
        takes_rare = bool(rare) and self.generator.random() < 0.06
        self.is_rare |= takes_rare
        self.choices[name] = self.generator.choice(list(rare if takes_rare else usual))
        return self.choices[name]

    def chance(self, name, share=0.5):
        self.choices[name] = self.generator.random() < share
        return self.choices[name]


def randomize(module):
    """The libraries' own start is so near to zero that a missing layer would not show."""
    with torch.no_grad():
        for name, weight in module.named_parameters():
            if weight.requires_grad:
                weight.copy_(torch.from_numpy(random_weight(name, tuple(weight.shape))))
    return module.eval()


def make_tokenizer(draw, family, task):
    borrowed = [name for name in CLASSES if name not in PYTHON_TOKENIZERS]
    own = OWN_TOKENIZER[family]
    # The Python tokenizers give no offsets.
    keeps_own = draw.chance("own tokenizer", 0.7) and (own in borrowed or task != "token-classification")
    class_name = draw.pick("tokenizer", [own] if keeps_own else borrowed)
    settings = dict(draw.pick("tokenizer settings", [{}, *CLASSES[class_name][2]]))
    settings["model_max_length"] = draw.pick("model_max_length", [48, 100])
    settings["truncation_side"] = draw.pick("truncation_side", ["right", "right", "left"])
    if class_name == "PreTrainedTokenizerFast":
        settings |= {"pad_token": "[PAD]", "mask_token": "[MASK]", "unk_token": "[UNK]"}
    source = draw.pick("tokenizer files", ONLY_SOURCE.get(class_name, ["files", "json"]))
    folder = TokenizerCase(class_name, source, settings).write(draw.scratch / "tokenizer", 5)
    rare = [] if task == "fill-mask" else [{"split_special_tokens": True}]
    options = draw.pick("tokenizer options", [{}], rare)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **options)
    if draw.chance("added token", 0.3):
        tokenizer.add_tokens(["NewWord"])
    return tokenizer


def save_encoder(draw, folder, task, families=TEXT_FAMILIES, **settings):
    """Returns the model's class."""
    family = draw.pick("family", families)
    tokenizer = make_tokenizer(draw, family, task)
    stem, pad = FAMILIES[family].class_stem, tokenizer.pad_token_id
    config = FAMILIES[family].config | {"vocab_size": len(tokenizer), "pad_token_id": pad} | settings
    if family in ("xlm", "flaubert"):
        config["pad_index"] = pad
    elif family not in ("distilbert", "mpnet", "modernbert"):
        config["type_vocab_size"] = 2
        config["hidden_act"] = draw.pick("activation", ["gelu", "relu", "gelu_new"], rare=["mish", "relu6"])
    model_class = getattr(transformers, stem + FAMILIES[family].heads[task])
    model = randomize(model_class(getattr(transformers, f"{stem}Config")(**config)))
    model.to(draw.pick("dtype", [torch.float32, torch.float32, torch.float16, torch.bfloat16]))
    model.save_pretrained(folder, max_shard_size=draw.pick("shard size", ["1GB", "1GB", "40KB"]))
    tokenizer.save_pretrained(folder)
    return model_class
