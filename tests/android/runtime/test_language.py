import numpy as np
import pytest
from support import android
from support.android_oracles import murmur2, reference_probabilities
from support.cli import error_of, json_lines, scores_by_label, textlite
from support.data import shared


@pytest.fixture
def network():
    random = np.random.default_rng(1)
    return android.language_network([random.normal(0, 0.3, (rows, 10)) for rows in (31, 64, 50)], (12, 9, 3))


def labels_of(model, text, *flags):
    (line,) = json_lines("langid", "--model", model, text, *flags)
    return scores_by_label(line)


def test_a_made_model_agrees_with_numpy(tmp_path, network):
    assert murmur2(b"^the") == 0xEBC6602A
    model = android.save_language(tmp_path / "m", android.language_root(network, reliability_thresh="0"))
    for text in ["It's 9 o'clock", "naïve 東京 😀", "a"]:
        assert labels_of(model, text) == pytest.approx(reference_probabilities(network, text), rel=0.01)


def test_the_file_says_whether_to_lower_the_case(tmp_path, network):
    root = android.language_root(network, reliability_thresh="0", lang_id_lowercase_input="true")
    model = android.save_language(tmp_path / "m", root)
    assert labels_of(model, "ÉTÉ Москва") == pytest.approx(
        reference_probabilities(network, "été москва"), rel=0.01
    )


@pytest.mark.parametrize(
    ("detector", "rows"),
    [("approx-unicode-script-detector", [25, 8, 8, 14]), ("tiny-script-detector", [1, 6, 6, 5])],
)
def test_scripts_choose_their_rows(tmp_path, detector, rows):
    """The first detector has ICU's numbers for Latin, Cyrillic and Greek."""
    table = np.random.default_rng(2).normal(size=(172, 4))
    network = android.language_network([table], widths=(3,))
    features = f"continuous-bag-of-relevant-scripts(script_detector_name={detector})"
    root = android.language_root(network, reliability_thresh="0", language_identifier_features=features)
    weights, bias = (matrix[3] for matrix in network[1][0].values())
    odds = np.exp(table[rows].mean(0) @ weights + bias[:, 0])
    expected = dict(zip(["aa", "bb", "cc"], odds / odds.sum(), strict=True))
    assert labels_of(android.save_language(tmp_path / "m", root), "a да λ") == pytest.approx(
        expected, rel=0.01
    )


def test_inspect_shows_a_made_model(tmp_path, network):
    model = android.save_language(tmp_path / "m", android.language_root(network, model_version="3"))
    (facts,) = json_lines("inspect", model)
    assert (facts["version"], facts["languages"]) == (3, ["aa", "bb", "cc"])
    shapes = [(matrix["rows"], matrix["columns"]) for matrix in facts["matrices"]]
    assert shapes == [(31, 10), (64, 10), (50, 10), (30, 12), (12, 1), (12, 9), (9, 1), (9, 3), (3, 1)]
    assert facts["bytes_by_part"]["embeddings"] == (31 + 64 + 50) * 10 * 4
    assert sum(facts["bytes_by_part"].values()) == facts["bytes"] == model.stat().st_size
    assert "embedding of 2-grams" in textlite("inspect", model).stdout


def test_thresholds_come_from_the_file(tmp_path, network):
    expected = reference_probabilities(network, "hello")
    best = max(expected, key=expected.get)

    def first_label(**parameters):
        model = android.save_language(tmp_path / "m", android.language_root(network, **parameters))
        return next(iter(labels_of(model, "hello")))

    assert first_label(reliability_thresh="1.1") == "und"
    assert first_label(reliability_thresh="1.1", per_lang_reliability_thresholds=f"xx=1,{best}=0.1") == best
    assert first_label(reliability_thresh="0", min_text_size_in_bytes="5") == best
    assert first_label(reliability_thresh="0", min_text_size_in_bytes="6") == "und"


def test_languages_share_out_the_probability(tmp_path, network):
    model = android.save_language(tmp_path / "m", android.language_root(network))
    expected = reference_probabilities(network, "hello")
    del expected[max(expected, key=expected.get)]
    shares = {code: value / sum(expected.values()) for code, value in expected.items()}
    assert labels_of(model, "hello", "--languages", ",".join(expected).upper()) == pytest.approx(
        shares, rel=0.01
    )
    assert "zz" in error_of("langid", "--model", model, "hello", "--languages", "aa,zz")


@pytest.mark.models
def test_the_command_gives_the_originals_answers():
    lines = shared("models/android/lang_id_expected.tsv").read_text().split("\n")
    rows = [line.split("\t") for line in lines if line.startswith("android15") and "\\" not in line]
    model = shared("models/android/android15/lang_id.model")
    answers = json_lines("langid", "--model", model, "--top-k", 4, *(row[10] for row in rows))
    assert len(answers) == len(rows) == 379
    for row, answer in zip(rows, answers, strict=True):
        assert answer["labels"][0]["label"] == row[3]
        scores = scores_by_label(answer)
        assert scores[row[4]] == pytest.approx(float(row[5]), rel=1e-5)


@pytest.mark.models
def test_inspect_shows_the_matrices_and_where_the_bytes_go():
    model = shared("models/android/android15/lang_id.model")
    (facts,) = json_lines("inspect", model)
    shapes = [(matrix["rows"], matrix["columns"], matrix["type"]) for matrix in facts["matrices"]]
    assert shapes[2:7] == [
        (185, 8, "uint4"),
        (11100, 18, "uint4"),
        (2300, 18, "uint4"),
        (80, 190, "bfloat16"),
        (190, 1, "float32"),
    ]
    assert len(facts["languages"]) == 110
    assert facts["bytes_by_part"]["embeddings"] == 26800 * (9 + 2) + 185 * (4 + 2)
    assert sum(facts["bytes_by_part"].values()) == facts["bytes"] == 372592
    assert "ru-Latn" in textlite("inspect", model).stdout


def quantized(matrix, kind, bytes_in_a_row):
    scales = np.full(matrix[0], 0x3F00, np.uint16)
    return {
        0: matrix[0],
        1: matrix[1],
        2: np.int8(kind),
        4: np.zeros(matrix[0] * bytes_in_a_row, np.uint8),
        5: scales,
    }


def set_matrix(group, index, field, change):
    return lambda network: network[group][index].update({field: change(network[group][index][field])})


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (set_matrix(0, 1, 0, lambda m: {**m, 1: 11}), "embedding 1: 2560 bytes do not hold 64 x 11"),
        (set_matrix(0, 0, 0, lambda m: {**quantized(m, 1, 10), 5: np.uint16([1])}), "scales"),
        (set_matrix(0, 0, 0, lambda m: {**quantized(m, 2, 5), 1: 9}), "do not hold"),
        (set_matrix(0, 0, 0, lambda m: quantized(m, 3, 20)), "embedding 0 is bfloat16"),
        (set_matrix(0, 0, 0, lambda m: quantized(m, 9, 10)), "matrix type 9"),
        (set_matrix(0, 0, 1, lambda count: 2**31 - 1), "features"),
        (set_matrix(1, 0, 0, lambda m: quantized(m, 1, 12)), "layer 0: weights are float32 or bfloat16"),
        (set_matrix(1, 1, 1, lambda m: quantized(m, 3, 2)), "layer 1: a bias is float32"),
        (set_matrix(1, 1, 1, lambda m: android.float_matrix(np.ones((8, 1)))), "bias of 8 x 1"),
        (
            set_matrix(1, 1, 0, lambda m: android.float_matrix(np.ones((11, 9)))),
            "takes 11 inputs, but gets 12",
        ),
        (set_matrix(1, 2, 0, lambda m: {**m, 3: m[3] * np.float32("nan")}), "NaN"),
        (lambda network: network[1].clear(), "needs an embedding and a layer"),
    ],
)
def test_matrices_that_do_not_fit_are_refused(tmp_path, network, damage, message):
    damage(network)
    model = android.save_language(tmp_path / "bad.model", android.language_root(network))
    error = error_of("langid", "--model", model, "hello")
    assert message in error and "bad.model" in error


@pytest.mark.parametrize(
    ("last_feature", "message"),
    [
        ("bag-of-words(id_dim=50)", "'bag-of-words' is not implemented"),
        ("continuous-bag-of-ngrams(include_terminators=true,include_spaces=true)", "include_spaces"),
        ("continuous-bag-of-ngrams(id_dim=50)", "include_terminators"),
        ("continuous-bag-of-relevant-scripts(script_detector_name=icu)", "detector 'icu'"),
        (android.NGRAMS.format(rows=51, size=3), "has 50 rows, but its 3-grams need 51"),
        (android.NGRAMS.format(rows=0, size=3), "id_dim"),
        ("", "features for 2 embeddings, but has 3"),
    ],
)
def test_features_that_do_not_fit_are_named(tmp_path, network, last_feature, message):
    features = 2 * (android.NGRAMS.format(rows=31, size=1) + ";") + last_feature
    root = android.language_root(network, language_identifier_features=features)
    assert message in error_of("langid", "--model", android.save_language(tmp_path / "m", root), "hello")


def test_a_wrong_checksum_a_cut_and_a_wrong_list_of_languages_are_refused(tmp_path, network):
    root = android.language_root(network)
    cases = {
        "checksum is wrong": android.pack({**root, 2: root[2] ^ np.uint32(1)}, b"SM00"),
        "cut short": android.pack(root, b"SM00")[:-100],
        "lists 2 languages": android.pack(
            android.language_root(network, supported_languages="aa,bb"), b"SM00"
        ),
    }
    for message, data in cases.items():
        model = android.save(tmp_path / "m", data)
        assert message in error_of("langid", "--model", model, "hello")
        assert message in error_of("inspect", model)
        assert message in error_of("quantize", model, tmp_path / "out", "--quantize", "int8")
        assert not (tmp_path / "out").exists()
