"""Each function saves a checkpoint through one library, loads it again, and asks that library's pipeline."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import peft
import torch
import transformers
from models.generated_encoders import PAIRS, TEXTS, randomize, save_encoder
from PIL import Image
from sentence_transformers import CrossEncoder, SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from setfit import SetFitHead, SetFitModel
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.svm import SVC
from support.checkpoint_cases import FAMILIES, LABELS

FLOAT32 = {"dtype": torch.float32}
POOLINGS = ["mean", "cls", "max", "mean_sqrt_len_tokens", "weightedmean", "lasttoken"]
WITH_POOLER = ["bert", "albert", "roberta", "mpnet", "xlm-roberta"]


@dataclass
class Question:
    """For each input, the value of one field of `run --json`. Labels are a mapping to their scores."""

    inputs: list
    field: str
    expected: list
    flags: tuple = ()


@dataclass
class Saved:
    folder: Path
    questions: list
    export_flags: list = field(default_factory=list)
    # Whether the export is to be a folder, as Optimum writes it, and not one file.
    as_folder: bool = False


def scores_of(answer):
    return {entry["label"]: entry["score"] for entry in answer}


def head_settings(draw, task):
    if task == "token-classification":
        return {"id2label": dict(enumerate(LABELS[task]))}
    if task != "text-classification":
        return {}
    labels = LABELS[task][: draw.pick("labels", [1, 2, 3])]
    problems = [None, "regression", "multi_label_classification"]
    return {"id2label": dict(enumerate(labels)), "problem_type": draw.pick("problem_type", problems)}


def ask_pipeline(task, model, tokenizer):
    pipeline = transformers.pipeline(task, model, tokenizer=tokenizer, device="cpu")
    if task == "text-classification":
        singles = [pipeline(text, top_k=None, truncation=True) for text in TEXTS]
        pairs = [pipeline({"text": a, "text_pair": b}, top_k=None, truncation=True) for a, b in PAIRS]
        return [
            Question(TEXTS, "labels", list(map(scores_of, singles))),
            Question(PAIRS, "labels", list(map(scores_of, pairs))),
        ]
    if task == "feature-extraction":
        vectors = [np.mean(pipeline(text, truncation=True)[0], axis=0) for text in TEXTS]
        return [Question(TEXTS, "embedding", vectors)]
    if task == "fill-mask":
        texts = [f"The {tokenizer.mask_token} film", f"a Café, 12 {tokenizer.mask_token}"]
        best = [[entry["score"] for entry in pipeline(text, top_k=3)] for text in texts]
        return [Question(texts, "scores", best, ("--top-k", 3))]
    # Plain words, none of which leaves its space as a token. textlite parts entities at punctuation, and
    # does not count a space as one of an entity's words, where the pipeline does.
    texts = ["film the thexy the theabc", "end then there the theory theme they"]
    found = [pipeline(text, aggregation_strategy="first") for text in texts]
    entities = [{(entry["entity_group"], entry["end"]): entry["score"] for entry in each} for each in found]
    return [Question(texts, "entities", entities)]


def transformers_text(draw, folder):
    tasks = ["text-classification"] * 3 + ["feature-extraction", "fill-mask", "token-classification"]
    task = draw.pick("task", tasks)
    model_class = save_encoder(draw, folder, task, **head_settings(draw, task))
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    questions = ask_pipeline(task, model_class.from_pretrained(folder, **FLOAT32), tokenizer)
    return Saved(folder, questions, as_folder=draw.chance("folder layout", 0.3))


def transformers_image(draw, folder):
    labels = dict(enumerate(LABELS["image-classification"]))
    config = transformers.ResNetConfig(**FAMILIES["resnet"].config, id2label=labels)
    randomize(transformers.ResNetForImageClassification(config)).save_pretrained(folder)
    steps = {
        "size": {"shortest_edge": draw.pick("size", [32, 45])},
        "crop_pct": draw.pick("crop_pct", [0.875, 0.7, 1.0]),
        "resample": draw.pick("resample", [0, 2, 3]),
        "do_normalize": draw.chance("normalizes", 0.7),
        "image_mean": draw.pick("mean", [0.5, [0.1, 0.4, 0.7]]),
        "rescale_factor": draw.pick("rescale_factor", [1 / 255, 1 / 127.5]),
    }
    steps |= draw.pick("more", [{}], rare=[{"do_resize": False}, {"do_center_crop": True, "crop_size": 24}])
    transformers.ConvNextImageProcessor(**steps).save_pretrained(folder)
    paths = [draw.scratch / f"{width}.png" for width in (40, 97)]
    for seed, path in enumerate(paths):
        pixels = np.random.default_rng(seed).integers(0, 256, (61, int(path.stem), 3), dtype=np.uint8)
        Image.fromarray(pixels).save(path)
    # textlite resizes as Pillow does. torchvision's pixels are a level away here and there.
    processor = transformers.AutoImageProcessor.from_pretrained(folder, backend="pil")
    pipeline = transformers.pipeline("image-classification", str(folder), image_processor=processor)
    return Saved(folder, [Question(paths, "labels", [scores_of(pipeline(str(path))) for path in paths])])


def modules_after_pooling(draw, width):
    chosen = []
    for place in range(draw.pick("modules", range(4))):
        name = draw.pick(f"module {place}", ["dense", "dense", "layer norm", "dropout", "normalize"])
        if name == "dense":
            outputs = draw.pick(f"width {place}", [width, 12])
            activations = [torch.nn.Tanh(), torch.nn.Identity(), torch.nn.ReLU(), torch.nn.GELU()]
            activation = draw.pick(f"activation {place}", activations, rare=[torch.nn.Softplus()])
            options = {
                "bias": draw.chance(f"bias {place}"),
                "use_residual": draw.chance(f"skip {place}", 0.3),
            }
            chosen.append(modules.Dense(width, outputs, activation_function=activation, **options))
            width = outputs
        elif name == "layer norm":
            chosen.append(modules.LayerNorm(width))
        else:
            chosen.append(modules.Dropout() if name == "dropout" else modules.Normalize())
    return list(map(randomize, chosen))


def make_sentence_model(draw, **options):
    base = draw.scratch / "base"
    arguments = {"model_kwargs": dict(FLOAT32), "max_seq_length": draw.pick("max_seq_length", [None, 24])}
    if draw.chance("pooler_output", 0.12):
        save_encoder(draw, base, "feature-extraction", WITH_POOLER)
        output = {"text": {"method": "forward", "method_output_name": "pooler_output"}}
        arguments |= {"modality_config": output, "module_output_name": "sentence_embedding"}
        encoder = modules.Transformer(str(base), **arguments)
        return SentenceTransformer(
            modules=[encoder, *modules_after_pooling(draw, 32)], device="cpu", **options
        )
    save_encoder(draw, base, "feature-extraction")
    is_fast = transformers.AutoTokenizer.from_pretrained(base).is_fast
    encoder = modules.Transformer(
        str(base), do_lower_case=is_fast and draw.chance("lowers", 0.2), **arguments
    )
    width = encoder.get_embedding_dimension()
    chain = [encoder]
    if draw.pick("token module", [None], rare=["convolution"]):
        chain.append(modules.CNN(width, width, [3]))
    modes = draw.pick("pooling", [*([mode] for mode in POOLINGS), ["cls", "mean"], ["max", "cls", "mean"]])
    chain.append(modules.Pooling(width, modes, include_prompt=draw.chance("pools prompt")))
    chain += modules_after_pooling(draw, width * len(modes))
    return SentenceTransformer(modules=chain, device="cpu", **options)


def sentence_embedder(draw, folder):
    options = {
        "prompts": {"query": "The cafe: ", "document": "a "},
        "default_prompt_name": draw.pick("default prompt", [None, "query"]),
        "similarity_fn_name": draw.pick("similarity", ["cosine", "dot", "euclidean", "manhattan"]),
        "truncate_dim": draw.pick("truncate_dim", [None, None, 8]),
    }
    make_sentence_model(draw, **options).save(str(folder), create_model_card=False)
    model = SentenceTransformer(str(folder), device="cpu", model_kwargs=dict(FLOAT32))
    # One text at a time: with padding in a batch, ConvBERT's answer depends on its neighbours.
    similarities = [model.similarity(model.encode(a), model.encode(b)).item() for a, b in PAIRS]
    prompted = list(model.encode(TEXTS, prompt_name="document", batch_size=1))
    questions = [
        Question(TEXTS, "embedding", list(model.encode(TEXTS, batch_size=1))),
        Question(TEXTS, "embedding", prompted, ("--prompt", "document")),
        Question(PAIRS, "similarity", similarities),
    ]
    return Saved(folder, questions)


def cross_encoder(draw, folder):
    labels = LABELS["text-classification"][: draw.pick("labels", [1, 1, 3])]
    save_encoder(draw, draw.scratch / "base", "text-classification", id2label=dict(enumerate(labels)))
    activation = draw.pick("score", [None, torch.nn.Identity(), torch.nn.Sigmoid()], rare=[torch.nn.Tanh()])
    options = {"activation_fn": activation, "max_length": draw.pick("max_length", [None, 24])}
    CrossEncoder(str(draw.scratch / "base"), device="cpu", **options).save(
        str(folder), create_model_card=False
    )
    model = CrossEncoder(str(folder), device="cpu", model_kwargs=dict(FLOAT32))
    # Several labels with no activation are a classifier's, whose scores are probabilities.
    softmax = len(labels) > 1 and isinstance(model.activation_fn, torch.nn.Identity)
    scores = model.predict(PAIRS, batch_size=1, apply_softmax=softmax).reshape(len(PAIRS), -1)
    return Saved(folder, [Question(PAIRS, "labels", [dict(zip(labels, row, strict=True)) for row in scores])])


def adapter_config(draw, model, task_type):
    layers = {torch.nn.Linear: [], torch.nn.Embedding: []}
    for name, module in model.base_model.named_modules():
        layers.get(type(module), []).append(name)
    prefix = "" if model.base_model is model else f"{model.base_model_prefix}."
    linear = [prefix + name for name in layers[torch.nn.Linear]]
    targets = draw.generator.sample(linear, 4)
    if draw.pick("method", ["lora"], rare=["ia3"]) == "ia3":
        return peft.IA3Config(task_type=task_type, target_modules=targets, feedforward_modules=[])
    options = [
        {},
        {"use_rslora": True},
        {"use_dora": True},
        {"bias": "all"},
        {"bias": "lora_only"},
        {"rank_pattern": {targets[0]: 2}, "alpha_pattern": {targets[1].rpartition(".")[2]: 3}},
        {"target_modules": [*targets, prefix + layers[torch.nn.Embedding][0]]},
        {"modules_to_save": [next(name for name in linear if name not in targets)]},
    ]
    rare = [{"init_lora_weights": "pissa"}, {"init_lora_weights": "olora"}]
    settings = {"r": draw.pick("rank", [1, 4]), "lora_alpha": draw.pick("alpha", [1, 2])}
    settings |= {"target_modules": targets} | draw.pick("lora", options, rare)
    return peft.LoraConfig(task_type=task_type, **settings)


def lora_adapter(draw, folder):
    task_types = {
        "text-classification": "SEQ_CLS",
        "token-classification": "TOKEN_CLS",
        "feature-extraction": "FEATURE_EXTRACTION",
    }
    task = draw.pick("task", ["text-classification", *task_types])
    place = draw.pick("base", ["named in the adapter", "moved", "beside the adapter"])
    base = folder if place == "beside the adapter" else draw.scratch / "base"
    families = ["bert", "roberta", "distilbert", "electra", "deberta-v2", "modernbert", "albert", "mpnet"]
    model_class = save_encoder(draw, base, task, families, **head_settings(draw, task))
    tokenizer = transformers.AutoTokenizer.from_pretrained(base)
    tuned, fresh = (model_class.from_pretrained(base, **FLOAT32) for _ in range(2))
    tuned = peft.get_peft_model(tuned, adapter_config(draw, tuned, task_types[task]))
    with torch.no_grad():
        for weight in tuned.parameters():
            weight += 0.1 * torch.randn_like(weight) * weight.requires_grad
    tuned.save_pretrained(folder)
    if draw.chance("tokenizer beside the adapter"):
        tokenizer.save_pretrained(folder)
    questions = ask_pipeline(task, peft.PeftModel.from_pretrained(fresh, folder).eval(), tokenizer)
    return Saved(
        folder, questions, ["--base", base.rename(draw.scratch / "moved")] if place == "moved" else []
    )


def setfit_classifier(draw, folder):
    body = make_sentence_model(draw)
    names = LABELS["text-classification"][: draw.pick("classes", [2, 3])]
    kind = draw.pick("head", ["numbers", "names", "one-vs-rest", "multi-output", "torch"], ["chain", "svm"])
    width = len(body.encode("a"))
    samples = np.random.default_rng(0).standard_normal((24, width)).astype(np.float32)
    classes = np.arange(len(samples)) % len(names)
    regression = LogisticRegression(fit_intercept=draw.chance("intercept", 0.8), C=0.05)
    several = {
        "one-vs-rest": OneVsRestClassifier,
        "multi-output": MultiOutputClassifier,
        "chain": ClassifierChain,
    }
    if kind == "torch":
        options = {"temperature": draw.pick("temperature", [1.0, 2.0]), "multitarget": draw.chance("multi")}
        head = randomize(SetFitHead(width, len(names), device="cpu", **options))
    elif kind in several:
        head = several[kind](regression).fit(samples, np.eye(len(names), dtype=int)[classes])
    elif kind == "svm":
        head = SVC(probability=True).fit(samples, classes)
    else:
        head = regression.fit(samples, np.array(names)[classes] if kind == "names" else classes)
    SetFitModel(body, head, labels=names, normalize_embeddings=draw.chance("normalizes")).save_pretrained(
        folder
    )
    scores = SetFitModel.from_pretrained(str(folder), device="cpu").predict_proba(TEXTS, 1, as_numpy=True)
    scores = scores[..., 1] if scores.ndim == 3 else scores
    return Saved(folder, [Question(TEXTS, "labels", [dict(zip(names, row, strict=True)) for row in scores])])
