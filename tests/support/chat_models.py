"""Tiny Qwen3 embedders and rerankers, in the layouts that Qwen publishes, with a byte-level tokenizer.

After a change here, run tools/make_checkpoint_fixtures.py qwen3.
"""

import dataclasses

from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors

from support import checkpoints
from support.checkpoint_cases import CASES, NORMALIZE, VOCABULARY_SIZE, pooling

QWEN_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+"
    r"|\s+(?!\S)|\s+"
)
END = "<|endoftext|>"
# "?" and a line end merge, so a query's tokens depend on the chat around it.
MERGES = [
    ("y", "e"),
    ("ye", "s"),
    ("n", "o"),
    ("Ġ", "t"),
    ("h", "e"),
    ("Ġt", "he"),
    ("?", "Ċ"),
    ("Ġ", "w"),
    ("Ċ", "Ċ"),
]
TOKENS = [*sorted(pre_tokenizers.ByteLevel.alphabet()), *map("".join, MERGES)]
SPECIALS = [END, "<|im_start|>", "<|im_end|>"]
LENGTH = 360

INSTRUCTION = "Given a web search query, retrieve relevant passages that answer the query"
OPENING = (
    "<|im_start|>system\nJudge whether the Document meets the requirements based on the Query and the "
    'Instruct provided. Note that the answer can only be "yes" or "no".<|im_end|>\n<|im_start|>user\n'
)
CLOSING = "<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n\n"
TEMPLATE = """\
{%- set task = messages | selectattr("role", "eq", "system") | map(attribute="content") | first
    | default("Find it") -%}
{#- The query comes first. #}
  {% set query = (messages | selectattr('role', 'eq', 'query') | first).content %}
<|im_start|>user
Task: {{ task }}
Query: {{ query }}
Document: {{ messages | selectattr("role", "eq", "document") | map(attribute="content") | first }}<|im_end|>
<|im_start|>assistant

"""
PAIRS = [("who won the war?", "Nobody won."), ("", "Zoë 😀"), ("where", "the film was very good. " * 20)]
PROMPTS = {"query": "Instruct: Find it\nQuery:", "document": ""}
TEXTS = ["who won the war?", "", "Zoë 😀 paid 1234.\n\n  Yes, THEY'LL", "the film was very good. " * 3]


def qwen_tokenizer(closes):
    tokenizer = Tokenizer(models.BPE({token: index for index, token in enumerate(TOKENS)}, MERGES))
    tokenizer.add_special_tokens(SPECIALS)
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(QWEN_WORDS), "isolated"),
            pre_tokenizers.ByteLevel(False, use_regex=False),
        ]
    )
    if closes:
        tokenizer.post_processor = processors.TemplateProcessing(
            f"$A {END}", f"$A $B {END}", [(END, len(TOKENS))]
        )
    return tokenizer


def write_language_model(folder, shapes=None, tied=True, closes=False):
    """As Qwen3-Reranker was first released: nothing tells it from a model that generates text."""
    size = len(TOKENS) + len(SPECIALS)
    case = CASES["qwen3+feature-extraction"]
    shapes = {
        f"model.{name}": [size if side == VOCABULARY_SIZE else side for side in shape]
        for name, shape in (shapes or checkpoints.weight_shapes()[case.name]).items()
    }
    changes = {
        "architectures": ["Qwen3ForCausalLM"],
        "vocab_size": size,
        "max_position_embeddings": LENGTH,
        "tie_word_embeddings": tied,
    }
    head = {} if tied else {"lm_head.weight": shapes["model.embed_tokens.weight"]}
    checkpoints.write_case(folder, dataclasses.replace(case, changes=changes), shapes | head)
    qwen_tokenizer(closes).save(str(folder / "tokenizer.json"))
    settings = {"tokenizer_class": "Qwen2Tokenizer", "eos_token": "<|im_end|>", "pad_token": END}
    checkpoints.write_json(folder / "tokenizer_config.json", settings)
    return folder


def write_embedder(folder, shapes=None):
    """Its closing token is its padding too."""
    write_language_model(folder, shapes, closes=True)
    checkpoints.write_modules(folder, [pooling("lasttoken"), NORMALIZE], {"prompts": PROMPTS})
    checkpoints.write_json(folder / "sentence_bert_config.json", {"max_seq_length": 48})
    return folder


def write_cross_encoder(folder, shapes=None):
    write_language_model(folder, shapes, tied=False)
    answers = {"true_token_id": TOKENS.index("yes"), "false_token_id": TOKENS.index("no")}
    settings = {"model_type": "CrossEncoder", "activation_fn": "torch.nn.modules.linear.Identity"}
    checkpoints.write_modules(folder, [("LogitScore", answers)], settings)
    modules = folder / "modules.json"
    modules.write_text(modules.read_text().replace("models.LogitScore", "cross_encoder.modules.LogitScore"))
    logits = {"method": "forward", "method_output_name": "logits"}
    checkpoints.write_json(
        folder / "sentence_bert_config.json",
        {
            "transformer_task": "text-generation",
            "modality_config": {"text": logits, "message": logits | {"format": "flat"}},
            "module_output_name": "causal_logits",
        },
    )
    (folder / "chat_template.jinja").write_text(TEMPLATE)
    return folder


def chat_ids(query, document, instruction=INSTRUCTION):
    """As Qwen3-Reranker's README makes them."""
    tokenizer = qwen_tokenizer(closes=False)
    middle = f"<Instruct>: {instruction}\n<Query>: {query}\n<Document>: {document}"
    opening, middle, closing = (tokenizer.encode(text).ids for text in [OPENING, middle, CLOSING])
    return opening + middle[: LENGTH - len(opening) - len(closing)] + closing


def recorded(name):
    return checkpoints.fixture()[f"qwen3/{name}"]
