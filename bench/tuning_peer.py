"""textlite's plain recipe in PyTorch's default float32, for tuning.py.

usage: tuning_peer.py ENCODER THREADS TASK EPOCHS BATCH_SIZE ROWS [TEST_ROWS SEED]

Without test rows it is timed, and so its batches are sorted by length, which leaves the least padding.
"""

import json
import random
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import torch
import transformers
from torch.nn import functional

IGNORED = -100


def read(path: str) -> list[Any]:
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


def entities(tags: list[str]) -> set[tuple[int, int, str]]:
    found: list[tuple[int, int, str]] = []
    for index, tag in enumerate(tags):
        if tag.startswith("I-") and found and found[-1][1:] == (index, tag[2:]):
            found[-1] = found[-1][0], index + 1, tag[2:]
        elif tag != "O":
            found.append((index, index + 1, tag[2:]))
    return set(found)


class Learner:
    def __init__(self, encoder: str, task: str, rows: list[Any]) -> None:
        self.task = task
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(encoder)
        self.encoder = transformers.AutoModel.from_pretrained(encoder, attention_probs_dropout_prob=0)
        self.encoder.embeddings.dropout.p = 0
        self.names = sorted({row.get("label", "") for row in rows})
        if task == "token-classification":
            kinds = sorted({kind for row in rows for *_, kind in entities(row["ner_tags"])})
            self.names = ["O", *(f"{place}-{kind}" for kind in kinds for place in "BI")]
        self.scores = torch.tensor([row.get("score", 0.0) for row in rows])
        self.head = torch.nn.Linear(self.encoder.config.hidden_size, len(self.names))
        for weight in self.head.parameters():
            torch.nn.init.zeros_(weight)

    def encode(self, rows: list[Any]) -> Any:
        keys = [key for key in ["text", "tokens", "sentence1", "sentence2"] if key in rows[0]]
        texts = [[row[key] for row in rows] for key in keys]
        return self.tokenizer(*texts, is_split_into_words="tokens" in keys, padding=True, return_tensors="pt")

    def logits(self, inputs: Any) -> Any:
        states = self.encoder(**inputs).last_hidden_state
        if self.task == "token-classification":
            return self.head(states)
        vectors = functional.normalize((states * inputs["attention_mask"][..., None]).sum(1))
        return self.head(vectors * vectors.shape[1] ** 0.5)

    def token_tags(self, row: Any, words: list[int | None]) -> list[int]:
        spans = entities(row["ner_tags"])
        tags = []
        for token, word in enumerate(words):
            tag = "O"
            for first, end, kind in spans:
                if word is not None and first <= word < end:
                    tag = f"{'B' if word == first and words[token - 1] != word else 'I'}-{kind}"
            tags.append(IGNORED if word is None else self.names.index(tag))
        return tags

    def loss(self, rows: list[Any], inputs: Any) -> Any:
        logits = self.logits(inputs)
        if self.task == "regression":
            wanted = (torch.tensor([row["score"] for row in rows]) - self.scores.mean()) / self.scores.std()
            return functional.mse_loss(logits[:, 0], wanted)
        if self.task == "classification":
            labels = torch.tensor([self.names.index(row["label"]) for row in rows])
            return functional.cross_entropy(logits, labels, label_smoothing=0.1)
        tags = torch.tensor([self.token_tags(row, inputs.word_ids(index)) for index, row in enumerate(rows)])
        return functional.cross_entropy(logits.flatten(0, 1), tags.flatten())

    def measure(self, rows: list[Any]) -> float:
        """Spearman's correlation, or the F1 of entities."""
        self.encoder.eval()
        answers = [(inputs := self.encode([row]), self.logits(inputs)[0]) for row in rows]
        if self.task == "regression":
            sides = [[logits.item() for _, logits in answers], [row["score"] for row in rows]]
            ranks = [[sum((x > y) + (x == y) / 2 for y in side) for x in side] for side in sides]
            return statistics.correlation(ranks[0], ranks[1])
        right = total = 0
        for row, (inputs, logits) in zip(rows, answers, strict=True):
            firsts = [inputs.word_to_tokens(word) for word in range(len(row["tokens"]))]
            found = entities([self.names[logits[span.start].argmax()] if span else "O" for span in firsts])
            right += len(found & entities(row["ner_tags"]))
            total += len(found) + len(entities(row["ner_tags"]))
        return 2 * right / total


def main(
    encoder: str,
    threads: str,
    task: str,
    epochs: str,
    batch_size: str,
    data: str,
    test: str = "",
    seed: str = "0",
) -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(int(threads))
    torch.manual_seed(int(seed))
    generator, size, rows = random.Random(int(seed)), int(batch_size), read(data)
    learner = Learner(encoder, task, rows)
    batches = []
    for _ in range(int(epochs)):
        generator.shuffle(rows)
        if not test:
            rows.sort(key=lambda row: len(learner.tokenizer(row["text"])["input_ids"]))
        parts = [rows[first : first + size] for first in range(0, len(rows), size)]
        batches += [(part, learner.encode(part)) for part in generator.sample(parts, len(parts))]

    groups = [{"params": learner.encoder.parameters(), "lr": 1e-4}, {"params": learner.head.parameters()}]
    optimizer = torch.optim.AdamW(groups, lr=1e-3, weight_decay=0.01)
    schedule = transformers.get_linear_schedule_with_warmup(optimizer, len(batches) // 10, len(batches))
    learner.encoder.train()
    start = time.perf_counter()
    for part, inputs in batches:
        learner.loss(part, inputs).backward()
        torch.nn.utils.clip_grad_norm_([*learner.encoder.parameters(), *learner.head.parameters()], 1)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
    seconds = (time.perf_counter() - start) / int(epochs)
    with torch.no_grad():
        print(json.dumps({"epoch_seconds": seconds, "value": learner.measure(read(test)) if test else None}))


if __name__ == "__main__":
    main(*sys.argv[1:])
