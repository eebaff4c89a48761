"""A static embedder's quick way through many texts, beside the model2vec package."""

import numpy as np
import pytest
import textlite
from model2vec import StaticModel
from support.quantized import sentences
from support.static_models import saved_by_model2vec

pytestmark = pytest.mark.unsanitized


def test_many_texts_prompts_and_odd_rows(tmp_path):
    original = StaticModel.from_pretrained(saved_by_model2vec(tmp_path / "in"))
    textlite.export(tmp_path / "in", tmp_path / "model.tflite")
    model = textlite.load(tmp_path / "model.tflite")
    texts = ["", *sentences(2050)]
    np.testing.assert_allclose(model.embed(texts), original.encode(texts), atol=1e-5)
    np.testing.assert_allclose(model.embed("film", prompt="the "), original.encode("the film"), atol=1e-5)
    assert model.embed([]).shape == (0, original.dim)

    found = model.embed([None, "the \ud800 film"])
    assert np.isnan(found[0]).all()
    np.testing.assert_allclose(found[1], original.encode("the \ufffd film"), atol=1e-5)
    with pytest.warns(UserWarning, match="was cut"):
        model.embed(["a " * 600, "a"])
    with pytest.raises(textlite.InputError, match="no prompt named"):
        model.embed("film", prompt="query")
