"""Each task's answer, worked out from stock LiteRT's outputs, `tokenizers` and Pillow."""

import itertools

import numpy as np
from PIL import Image, ImageOps
from scipy.special import softmax

from support.checkpoint_cases import LABELS
from support.checkpoints import IMAGE_SIZE, TOKENS
from support.closeness import close_to as close_to
from support.litert import run_litert
from support.tiny_tasks import encode, litert_outputs

TAGS = LABELS["token-classification"]
TAGGING_WINDOW = 128


def expected_entities(model, text, length, overlap):
    """Each token is judged in the window where it has most room, and each word by its first token."""
    first = encode(text, max_length=length, stride=overlap)
    views = {}
    for window in [first, *first.overflowing]:
        scores = softmax(litert_outputs(model, window)["logits"], axis=-1)
        for position in range(1, len(window.ids) - 1):
            room = min(position, length - 1 - position)
            views.setdefault(window.offsets[position], []).append(
                (room, window.word_ids[position], scores[position])
            )
    tokens = [(span, *max(seen, key=lambda view: view[0])[1:]) for span, seen in sorted(views.items())]

    entities, previous = [], "O"
    for _, pieces in itertools.groupby(tokens, key=lambda token: token[1]):
        spans, _, scores = zip(*pieces, strict=True)
        tag = TAGS[scores[0].argmax()]
        if (
            tag.startswith("I")
            and tag[2:] == previous[2:]
            and "\n" not in text[entities[-1]["end"] : spans[0][0]]
        ):
            entities[-1]["end"] = spans[-1][1]
            entities[-1]["score"].append(scores[0].max())
        elif tag != "O":
            entities.append(
                {"label": tag[2:], "start": spans[0][0], "end": spans[-1][1], "score": [scores[0].max()]}
            )
        previous = tag
    return [
        {**entity, "text": text[entity["start"] : entity["end"]], "score": float(np.mean(entity["score"]))}
        for entity in entities
    ]


def expected_answer(model, question, context, length, always_answer=False):
    """As SQuAD 2.0 is decoded: the best span of any window, against the lowest null span."""
    overlap = (length - len(encode(question, "").ids)) // 2
    first = encode(question, context, max_length=length, stride=overlap, strategy="only_second")
    candidates, nulls = [], []
    for window in [first, *first.overflowing]:
        outputs = litert_outputs(model, window)
        inside = [position for position, sequence in enumerate(window.sequence_ids) if sequence == 1]
        starts, ends = (outputs[name][[0, *inside]] for name in ("start_logits", "end_logits"))
        chances = np.outer(softmax(starts), softmax(ends))
        nulls.append((starts[0] + ends[0], 0, 0, chances[0, 0]))
        for begin, end in itertools.combinations_with_replacement(range(1, len(starts)), 2):
            span = window.offsets[inside[begin - 1]][0], window.offsets[inside[end - 1]][1]
            if end - begin < 30:
                candidates.append((starts[begin] + ends[end], *span, chances[begin, end]))
    _, start, end, score = max(candidates if always_answer else [*candidates, min(nulls)])
    return {"answer": context[start:end], "start": start, "end": end, "score": float(score)}


def best_guesses(model, encoding, position):
    scores = softmax(litert_outputs(model, encoding)["logits"][position])
    return [{"label": TOKENS[index], "score": float(scores[index])} for index in np.argsort(-scores)[:5]]


def expected_choices(model, text, choices, stored_count):
    """Each choice is run alone, in all of the file's places."""
    logits = []
    for choice in choices:
        encoding = encode(text, choice)
        rows = {
            "input_ids": encoding.ids,
            "attention_mask": encoding.attention_mask,
            "token_type_ids": encoding.type_ids,
        }
        feeds = {name: [[row] * stored_count] for name, row in rows.items()}
        logits.append(run_litert(model, feeds)["logits"][0, 0])
    scores = softmax(logits)
    return [
        {"label": choices[index], "score": float(scores[index]), "index": int(index)}
        for index in np.argsort(-scores)
    ]


def pillow_pixels(path, resample=Image.Resampling.BICUBIC):
    """What Hugging Face's image processor for ResNet does."""
    image = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
    edge = int(IMAGE_SIZE / 0.875)
    width, height = (edge * side // min(image.size) for side in image.size)
    left, top = (width - IMAGE_SIZE) // 2, (height - IMAGE_SIZE) // 2
    return np.array(
        image.resize((width, height), resample).crop((left, top, left + IMAGE_SIZE, top + IMAGE_SIZE))
    )
