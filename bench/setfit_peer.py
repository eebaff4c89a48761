"""The setfit package with its defaults, for tuning.py. It prints its accuracy.

usage: setfit_peer.py ENCODER THREADS ROWS TEST_ROWS
"""

import contextlib
import sys
import tempfile

import torch
from datasets import Dataset
from setfit import SetFitModel, Trainer, TrainingArguments
from tuning_peer import read


def main(encoder: str, threads: str, data: str, test: str) -> None:
    torch.set_num_threads(int(threads))
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(sys.stderr):
        settings = TrainingArguments(folder, report_to="none", save_strategy="no", show_progress_bar=False)
        trainer = Trainer(SetFitModel.from_pretrained(encoder), settings, Dataset.from_list(read(data)))
        trainer.train()
    rows = read(test)
    answers = trainer.model.predict([row["text"] for row in rows], as_numpy=True)
    print(sum(answer == row["label"] for answer, row in zip(answers, rows, strict=True)) / len(rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
