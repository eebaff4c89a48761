from html.parser import HTMLParser

import numpy as np
import pytest
from support.checkpoints import write_checkpoint
from support.cli import error_of, json_lines, textlite
from support.exports import export
from support.litert import operator_names, read_model, write_model
from support.quantized import quantize, sentences, write_json_lines

MARKUP = "<script>alert('x')</script> & \"<img src=x>\""
TEXTS = [f"{text} {MARKUP}" for text in sentences(30)]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    rows = [{"text": text, "label": index % 2} for index, text in enumerate(TEXTS)]
    return write_json_lines(tmp_path_factory.mktemp("data") / "<b>rows.jsonl", rows)


def with_negated_layer(source, path, position):
    """Returns the name of that FULLY_CONNECTED's result."""
    model = read_model(source)
    graph = model.subgraphs[0]
    names = operator_names(model)
    layer = [op for name, op in zip(names, graph.operators, strict=True) if name == "FULLY_CONNECTED"][
        position
    ]
    for index in layer.inputs[1:]:
        buffer = model.buffers[graph.tensors[index].buffer]
        buffer.data = (-buffer.data.view(np.float32)).view(np.uint8)
    write_model(model, path)
    return graph.tensors[layer.outputs[0]].name.decode()


def test_figures_equal_those_of_run_and_eval(classifier, data, output):
    quantize(classifier, output, "--quantize", "int4")
    results = json_lines("compare", classifier, output, "--data", data)
    for path, result in zip([classifier, output], results, strict=True):
        assert result["bytes"] == path.stat().st_size and result["median_ms"] > 0
        assert result["value"] == json_lines("eval", path, data)[0]["value"]
    before, after = (
        [line["labels"][0]["label"] for line in json_lines("run", path, *TEXTS)]
        for path in (classifier, output)
    )
    changed = {text for text, left, right in zip(TEXTS, before, after, strict=True) if left != right}
    assert {row["text"] for row in results[1]["changed_rows"]} == changed
    assert results[1]["agreement"] == pytest.approx(1 - len(changed) / len(TEXTS))


def test_the_broken_layer_is_found(classifier, data, output):
    name = with_negated_layer(classifier, output, 4)
    assert json_lines("compare", classifier, output, "--data", data)[1]["worst_layers"][0]["name"] == name
    assert name in textlite("compare", classifier, output, "--data", data).stdout


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, text):
        self.text += text


def test_the_page_is_self_contained_and_text_stays_text(classifier, data, tmp_path):
    other = tmp_path / "<i>other.tflite"
    with_negated_layer(classifier, other, -1)
    textlite("compare", classifier, other, "--data", data, "--html", tmp_path / "report.html")
    page = Page((tmp_path / "report.html").read_text())
    assert {"svg", "polyline", "table"} <= page.tags
    assert not page.tags & {"script", "img", "link", "b", "i"} and not page.attributes & {"src", "href"}
    assert all(text in page.text for text in [*TEXTS, other.name, data.name])


def test_models_of_different_tasks_are_refused(classifier, data, tmp_path):
    tagger = export(
        write_checkpoint(tmp_path / "model", task="token-classification"), tmp_path / "tagger.tflite"
    )
    page = tmp_path / "report.html"
    assert "one task" in error_of("compare", classifier, tagger, "--data", data, "--html", page)
    assert not page.exists()
    textlite("compare", classifier, "--data", data, status=2)


@pytest.mark.parametrize("header, value, is_scored", [("sentiment", "1", True), ("source", "web", False)])
def test_labels_are_found_as_eval_finds_them(classifier, tmp_path, header, value, is_scored):
    rows = tmp_path / "rows.csv"
    rows.write_text(f"text,{header}\n" + "".join(f"{text},{value}\n" for text in sentences(5)))
    assert ("metric" in json_lines("compare", classifier, classifier, "--data", rows)[1]) == is_scored
