"""Tiny models with the settings that transformers, sentence-transformers, PEFT and SetFit save.

A committed fixture holds each library's own answers, and the adapters and heads that it wrote. After a change
here, run tools/make_library_fixtures.py.
"""

import functools
import json
import shutil
import zipfile
from dataclasses import dataclass, field

from support.checkpoint_cases import IDENTITY, NORMALIZE, ONE_LABEL, PROMPTS, dense, pooling
from support.checkpoints import (
    FIXTURE,
    edit_config,
    edit_json,
    edit_weights,
    write_checkpoint,
    write_modules,
)

ARCHIVE = FIXTURE.with_name("libraries.zip")
TEXTS = ["The film was very good, and it is not a bad movie.", "who is it", "this is not the film for that"]
PAIRS = TEXTS[1:] + TEXTS[:1]

LINEAR = {"type": "linear", "factor": 4.0, "rope_theta": 50.0}
# The family, and the changes to its classifier's config.
CONFIG_CASES = {
    "one-label": ("bert", {"id2label": None, "num_labels": 1}),
    "one-named-label": ("bert", {"id2label": ONE_LABEL}),
    "regression": ("bert", {"id2label": ONE_LABEL, "problem_type": "regression"}),
    "named-weights": ("bert", {"transformers_weights": "tuned.safetensors"}),
    "unread-key": ("bert", {"attention_window": 2}),
    "bert-spelling": ("distilbert", {"num_attention_heads": 4}),
    "sliding-window": ("modernbert", {"sliding_window": 1}),
    "linear-rope": (
        "modernbert",
        {"rope_parameters": {"full_attention": LINEAR, "sliding_attention": LINEAR}},
    ),
    "rope-scaling": ("modernbert", {"rope_scaling": {"rope_type": "linear", "factor": 4.0}}),
    "shadowed-rope-scaling": ("modernbert", {"rope_scaling": {"type": "linear", "factor": 4.0}}),
}


def write_config_case(folder, name):
    family, changes = CONFIG_CASES[name]
    has_one_label = "id2label" in changes
    write_checkpoint(folder, family, switch="regression" if has_one_label else "")
    if file := changes.get("transformers_weights"):
        shutil.copy(folder / "model.safetensors", folder / file)
        edit_weights(
            folder, lambda weights: weights | {"classifier.weight": -weights["classifier.weight"]}, file
        )
    return edit_config(folder, **{"problem_type": None} | changes)


@dataclass(frozen=True)
class SentenceCase:
    modules: list
    # For config_sentence_transformers.json, and for sentence_bert_config.json.
    settings: dict = field(default_factory=dict)
    encoder: dict = field(default_factory=dict)
    family: str = "bert"


POOLER = {
    "modality_config": {"text": {"method": "forward", "method_output_name": "pooler_output"}},
    "module_output_name": "sentence_embedding",
}
MEAN = pooling("mean")
EMBEDDER_CASES = {
    **{
        f"pooler-{family}": SentenceCase([], encoder=POOLER, family=family)
        for family in ["bert", "albert", "mpnet", "mobilebert"]
    },
    "pooler-dense": SentenceCase([dense(32, 8), NORMALIZE], encoder=POOLER),
    **{
        name: SentenceCase([MEAN], {"similarity_fn_name": name}) for name in ["dot", "euclidean", "manhattan"]
    },
    "cls-after-prompt": SentenceCase([pooling("cls", include_prompt=False)], PROMPTS),
    "tokenizer-args": SentenceCase([MEAN], encoder={"tokenizer_args": {"model_max_length": 6}}),
    "processor-kwargs": SentenceCase([MEAN], encoder={"processor_kwargs": {"model_max_length": 7}}),
    "config-args": SentenceCase([MEAN], encoder={"config_args": {"hidden_act": "relu"}}),
    "dropout": SentenceCase([MEAN, ("Dropout", {"dropout": 0.5}), dense(32, 8)]),
    "layer-norm": SentenceCase([MEAN, ("LayerNorm", {"dimension": 32})]),
}


def write_embedder(folder, name):
    case = EMBEDDER_CASES[name]
    write_modules(write_checkpoint(folder, case.family, "feature-extraction"), case.modules, case.settings)
    edit_json(folder / "sentence_bert_config.json", **case.encoder)
    return folder


SIGMOID = "torch.nn.modules.activation.Sigmoid"
# The number of labels, the activation, and whether it is saved as it was before modules.json.
CROSS_ENCODER_CASES = {
    "three-sigmoids": (3, SIGMOID, False),
    "three-sigmoids-in-config": (3, SIGMOID, True),
    "one-sigmoid": (1, SIGMOID, False),
    "one-logit": (1, IDENTITY, False),
    "one-logit-in-config": (1, IDENTITY, True),
}


def write_cross_encoder(folder, name):
    labels, activation, is_old = CROSS_ENCODER_CASES[name]
    edit_config(write_checkpoint(folder, switch="regression" if labels == 1 else ""), problem_type=None)
    if is_old:
        return edit_config(folder, sentence_transformers={"activation_fn": activation})
    write_modules(folder, [], {"model_type": "CrossEncoder", "activation_fn": activation})
    edit_json(folder / "sentence_bert_config.json", transformer_task="sequence-classification")
    return folder


@dataclass(frozen=True)
class AdapterCase:
    options: dict
    # The ending of the class that is tuned, and the task that its base was saved for.
    head: str = "ForSequenceClassification"
    base_task: str = "feature-extraction"
    family: str = "bert"
    added_tokens: int = 0


CLASSIFY = {"task_type": "SEQ_CLS", "target_modules": ["query", "value"]}
WITH_TABLE = {**CLASSIFY, "target_modules": ["query", "word_embeddings"]}
ADAPTER_CASES = {
    "plain": AdapterCase(CLASSIFY),
    "on-a-classifier": AdapterCase(CLASSIFY, base_task="text-classification"),
    "rslora": AdapterCase({**CLASSIFY, "use_rslora": True}),
    "patterns": AdapterCase(
        {
            **CLASSIFY,
            "rank_pattern": {"value": 3},
            "alpha_pattern": {r"1\..*query": 1, "alue": 40, "query": 9},
        }
    ),
    "table": AdapterCase(WITH_TABLE),
    "resized-table": AdapterCase(CLASSIFY, added_tokens=4),
    "dora": AdapterCase({**CLASSIFY, "use_dora": True}),
    "biases": AdapterCase({**CLASSIFY, "bias": "all", "lora_bias": True}),
    "head-biases": AdapterCase({**CLASSIFY, "bias": "all"}, family="roberta"),
    "saved-modules": AdapterCase({**CLASSIFY, "modules_to_save": ["pooler", "LayerNorm"]}),
    "fan-in-fan-out": AdapterCase({**CLASSIFY, "fan_in_fan_out": True}),
    "everything": AdapterCase(
        {**WITH_TABLE, "use_dora": True, "use_rslora": True, "alpha_pattern": {"query": 3}}
    ),
    "all-linear": AdapterCase(
        {**CLASSIFY, "target_modules": "all-linear"}, base_task="fill-mask", family="roberta"
    ),
    "distilbert": AdapterCase(
        {**CLASSIFY, "target_modules": ["q_lin"]}, base_task="fill-mask", family="distilbert"
    ),
    "stacked": AdapterCase(
        {**CLASSIFY, "target_modules": ["Wqkv", "Wi"]}, base_task="fill-mask", family="modernbert"
    ),
    "tagger": AdapterCase(
        {**CLASSIFY, "task_type": "TOKEN_CLS"}, "ForTokenClassification", "question-answering"
    ),
    "answers": AdapterCase({**CLASSIFY, "task_type": "QUESTION_ANS"}, "ForQuestionAnswering", "fill-mask"),
    "features": AdapterCase({**CLASSIFY, "task_type": "FEATURE_EXTRACTION"}, "", "fill-mask"),
    "no-task": AdapterCase({**CLASSIFY, "task_type": None}, "", "fill-mask"),
    "masks": AdapterCase({**CLASSIFY, "task_type": None}, "ForMaskedLM", "fill-mask"),
    "tied-table": AdapterCase({**WITH_TABLE, "task_type": None}, "ForMaskedLM", "fill-mask"),
}


def write_base(folder, name):
    """Adapters name it "base", in the working folder."""
    return write_checkpoint(folder, ADAPTER_CASES[name].family, ADAPTER_CASES[name].base_task)


def write_adapter(folder, name):
    return unpack(f"lora/{name}", folder)


NAMES = ["bad", "so-so é", "good"]
# The arguments of SetFitModel.from_pretrained, and the kind of targets that its head is fitted to.
SETFIT_CASES = {
    "three": ({"labels": NAMES}, "three"),
    "two": ({}, "two"),
    "normalized": ({"normalize_embeddings": True}, "three"),
    "gaps": ({"labels": ["a", "b", "c", "d", "e"]}, "gaps"),
    "strings": ({}, "strings"),
    "objects": ({}, "objects"),
    "no-intercept": ({"head_params": {"solver": "liblinear", "fit_intercept": False}}, "two"),
    "old-ovr": ({}, "three"),
    "liblinear": ({"head_params": {"solver": "liblinear", "class_weight": {0: 2.0, 1: 1.0}}}, "two"),
    "one-vs-rest": ({"multi_target_strategy": "one-vs-rest", "labels": NAMES}, "several"),
    "constant": ({"multi_target_strategy": "one-vs-rest"}, "constant"),
    "one-of-three": ({"multi_target_strategy": "one-vs-rest"}, "three"),
    "one-of-two": ({"multi_target_strategy": "one-vs-rest"}, "two"),
    "multi-output": ({"multi_target_strategy": "multi-output", "labels": NAMES}, "several"),
    "torch": (
        {
            "use_differentiable_head": True,
            "head_params": {"out_features": 3, "temperature": 0.5},
            "labels": NAMES,
        },
        None,
    ),
    "torch-several": (
        {
            "use_differentiable_head": True,
            "multi_target_strategy": "one-vs-rest",
            "head_params": {"out_features": 3, "bias": False},
        },
        None,
    ),
}
REFUSED_SETFIT_CASES = {"chain": ({"multi_target_strategy": "classifier-chain"}, "several")}


def write_setfit_body(folder):
    return write_modules(
        write_checkpoint(folder, task="feature-extraction"), [pooling("mean", include_prompt=False)], PROMPTS
    )


def write_setfit(folder, name):
    return unpack(f"setfit/{name}", write_setfit_body(folder))


@functools.cache
def saved_files(case):
    with zipfile.ZipFile(ARCHIVE) as archive:
        names = [name for name in archive.namelist() if name.startswith(f"{case}/")]
        return {name.removeprefix(f"{case}/"): archive.read(name) for name in names}


def unpack(case, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, contents in saved_files(case).items():
        (folder / name).write_bytes(contents)
    return folder


def library_answer(kind, name):
    return json.loads(saved_files("answers")[f"{kind}.json"])[name]
