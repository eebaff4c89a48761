"""A data file of each format. The target knows a picture and lines of tensors by the file's name."""

import gzip
import io
import json

from fuzz.seeds.bundles import bundle
from PIL import Image

ANSWERS = {"question": "Who?", "answers": [{"text": "Zoë", "answer_start": 0}]}
ORIENTATION = 0x112


def json_lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def picture(format, mode="RGB", **options):
    exif, file = Image.Exif(), io.BytesIO()
    exif[ORIENTATION] = 6
    Image.linear_gradient("L").resize((5, 3)).convert(mode).save(file, format, exif=exif, **options)
    return file.getvalue()


TEXTS = {
    "plain.csv": 'text,label\n"a ""good""\nfilm",yes\nbad,"[\'a\', \'b\']"\n',
    "untidy.csv": "\ufeffsep=;\r\nA title\r\n\r\nid;Review;Rating;;\r\n1; Zoë ;4,5;;\r\n;;;;\r\n",
    "pairs.tsv": 'sentence1\tsentence2\ttoxic\tthreat\n"a\tb"\tc\t1\t0\nd\te\t0\t0\n',
    "wide.csv": "text,label\nZoë,a|b\n".encode("utf-16"),
    "choices.csv": "question,choice0,choice1,label\nWho?,a,b,1\n",
    "pictures.csv": "image,label\na.png,cat\n",
    "tags.csv": "tokens,ner_tags\n\"['a' 'b']\",\"[0, 1]\"\n",
    "rows.jsonl": json_lines({"text": "é", "label": 1.5}, {"text": "b", "label": ["x", None, True]}),
    "tags.jsonl": json_lines({"tokens": ["a", "b"], "tags": ["O", 1], "choices": ["x", "y"], "label": 0}),
    "answers.jsonl": json_lines({"question": "Who?", "context": "Zoë", "answers": {"text": ["Zoë"]}}),
    "array.json": json.dumps([{"text": "a", "label": "b"}, {"text": "c", "label": "d"}], indent=1),
    "squad.json": {"data": [{"paragraphs": [{"context": "Zoë is", "qas": [ANSWERS]}]}]},
    "fasttext.txt": "__label__a __label__b a film\nanother __label__c\n",
    "words.conll": "-DOCSTART- O\n\n# a comment\nAda NNP B-PER\nis VB O\n\nZoë\tB-PER\n",
    "packed.csv.gz": gzip.compress(b"v1,v2\nNA,a good film\nb,a dull one\nTotal,2\n", mtime=0),
    "marks.tsv": "text\tlabels\tlabel_text\na\t[1 0]\t('\\xe9\\ud83d\\ude00',)\nb\t[0 1]\t__label__a\n",
    "split.json": {"columns": ["text", "label"], "data": [["a", [1, 0]], [None, [0, 1]]]},
    "quoted.txt": 'line\n"__label__a one,\ntwo"\n__label__b, three\n',
    "lines.txt": "a film\n\nb.jpg\rlast",
    "tensors": json_lines({"int32": [[1, 2]], "float32": [[0.5], [1e30]], "string": [["a", "é"]]}),
}


def files(scratch):
    for name, contents in TEXTS.items():
        yield name, bundle({name: contents})
    yield "folder", bundle({"good/a.txt": "a film\n", "bad/b.txt": "not\r\ngood", "bad/c.png": ""})
    yield "jpeg", bundle({"picture": picture("JPEG", optimize=True)})
    yield "cmyk", bundle({"picture": picture("JPEG", "CMYK", progressive=True)})
    yield "png", bundle({"picture": picture("PNG", "P")})
