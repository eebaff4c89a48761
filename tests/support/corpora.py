"""Small labelled corpora in which each label has words of its own."""

import csv
import random

TOPICS = {
    "billing": "invoice refund charged payment receipt subscription price overcharged",
    "login": "password account locked username reset signin verification authenticator",
    "shipping": "parcel delivery courier tracking arrived package shipment address",
}
FILLER = "please help my the is was not can you today again about with thanks why it this urgent café"


def sentence(generator, *topics, filler=4):
    words = generator.choices(FILLER.split(), k=filler)
    for topic in topics:
        words += generator.sample(TOPICS[topic].split(), 2)
    generator.shuffle(words)
    return " ".join(words)


def tickets(count=150, seed=0):
    generator = random.Random(seed)
    topics = [list(TOPICS)[row % len(TOPICS)] for row in range(count)]
    return [(sentence(generator, topic), topic) for topic in topics]


def write_csv(path, rows, header=("text", "label"), **dialect):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows([header, *rows])
    return path
