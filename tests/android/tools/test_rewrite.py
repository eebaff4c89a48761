import re

import numpy as np
import pytest
from support import android
from support.android_oracles import LANGUAGE, buckets_of, network_of, values_of
from support.cli import error_of, json_lines, textlite
from support.data import shared

# For tests of the arithmetic, whose random networks may answer anything.
ANY_LOSS = ("--max-drop", 100)


def awkward_rows(seed, columns):
    """Every order of magnitude, with rows of zeros, of one sign, of one value and with one outlier."""
    random = np.random.default_rng(seed)
    rows = random.normal(size=(200, columns))
    rows[0], rows[1], rows[2], rows[3], rows[4, 0] = 0, abs(rows[1]), -abs(rows[2]), 1, 1000
    return np.float32(rows * 10.0 ** random.uniform(-20, 20, (200, 1)))


def assert_within(found, original, share_of_largest):
    bound = (
        share_of_largest * abs(original).max(axis=1, keepdims=True) * 1.0001
    )  # scales are rounded to float
    assert (abs(found - original) <= bound).all()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("mode", "kind", "bound"), [("int8", android.UINT8, 254), ("int4", android.UINT4, 15)]
)
def test_language_matrices_keep_their_bounds_and_come_back_to_float(tmp_path, seed, mode, kind, bound):
    network = android.language_network([awkward_rows(seed, 18), awkward_rows(seed + 9, 2)], seed=seed)
    original = android.save_language(tmp_path / "original", android.language_root(network))
    textlite("quantize", original, tmp_path / "small", "--quantize", mode, *ANY_LOSS)
    textlite("quantize", tmp_path / "small", tmp_path / "float", "--quantize", "float32")
    small, back = network_of(tmp_path / "small"), network_of(tmp_path / "float")
    for before, after in zip(network[0], small[0], strict=True):
        assert after[0][2] == kind
        assert_within(values_of(after[0]), before[0][3], 1.01 / bound)
    for before, after in zip(network[1], small[1], strict=True):
        assert after[0][2] == android.BFLOAT16
        np.testing.assert_allclose(values_of(after[0]), before[0][3], rtol=2**-8)
        np.testing.assert_array_equal(after[1][3], before[1][3].ravel())
    for after, restored in zip(small[0] + small[1], back[0] + back[1], strict=True):
        assert restored[0][2] == android.FLOAT32 and 4 not in restored[0] and restored[0][5].size == 0
        np.testing.assert_array_equal(values_of(restored[0]), values_of(after[0]))


def test_a_language_identifier_keeps_all_else(tmp_path):
    network = android.language_network([awkward_rows(0, 7), awkward_rows(1, 8)])
    root = android.language_root(network, unheard_of="kept")
    original, out = android.save_language(tmp_path / "original", root), tmp_path / "out"
    assert "7 columns" in textlite("quantize", original, out, "--quantize", "int4", *ANY_LOSS).stderr
    assert [table[0][2] for table in network_of(out)[0]] == [android.UINT8, android.UINT4]
    rewritten = android.unpack(out.read_bytes(), LANGUAGE)
    np.testing.assert_equal([rewritten[0], rewritten[1][0]], [root[0], root[1][0]])
    assert rewritten[2] == android.language_checksum(rewritten)
    textlite("quantize", original, out, "--quantize", "fp16", *ANY_LOSS)
    assert [part[0].get(2, 0) for group in network_of(out).values() for part in group] == [0, 0, 3, 3]


@pytest.mark.parametrize("width", [5, 12])
@pytest.mark.parametrize("bits", range(1, 9))
def test_annotator_tables_keep_their_bounds(tmp_path, bits, width):
    original = android.save_annotator(tmp_path / "original", android.annotator_root(width=width, seed=bits))
    (report,) = json_lines("quantize", original, tmp_path / "out", "--bits", bits, *ANY_LOSS)
    assert (report["bits"], report["bytes"]) == (bits, (tmp_path / "out").stat().st_size)
    before, after = buckets_of(original)[0], buckets_of(tmp_path / "out")[0]
    assert_within(after, before, 0 if bits == 8 else 1 / max(2**bits - 2, 1))
    plain_step = abs(before).max(axis=1, keepdims=True) / max(2 ** (bits - 1) - 1, 1)
    plain = np.clip(np.round(before / plain_step), -(2 ** (bits - 1)), 2 ** (bits - 1) - 1) * plain_step
    assert ((after - before) ** 2).sum() < ((plain - before) ** 2).sum()
    textlite("quantize", tmp_path / "out", tmp_path / "wide", "--bits", 8)
    np.testing.assert_allclose(buckets_of(tmp_path / "wide")[0], after, rtol=1e-6)


def test_pruning_drops_the_smallest_rows_and_shares_their_mean(tmp_path):
    path = android.save_annotator(tmp_path / "0", android.annotator_root())
    before, _ = buckets_of(path)
    by_size = np.argsort((before**2).sum(1))
    for kept in (100, 50):
        textlite("quantize", path, tmp_path / str(kept), "--prune", 0.5, *ANY_LOSS)
        path = tmp_path / str(kept)
        after, rows = buckets_of(path)
        assert rows == kept + 1
        np.testing.assert_array_equal(after[by_size[-kept:]][1:], before[by_size[-kept:]][1:])
        dropped = (after != before).any(1)
        assert dropped.sum() == 200 - kept and len(np.unique(after[dropped], axis=0)) == 1
        mean = before[dropped].mean(0)
        np.testing.assert_allclose(after[dropped][0], mean, atol=abs(mean).max() / 50)


def test_pruning_keeps_the_rows_that_the_users_text_needs(tmp_path):
    original = android.save_annotator(tmp_path / "original", android.annotator_root(embedding_weight=3))
    (tmp_path / "texts.txt").write_text("Ada\n" * 100_000)

    def score(*flags):
        textlite("quantize", original, tmp_path / "out", *flags, *ANY_LOSS)
        return json_lines("annotate", tmp_path / "out", "Ada", "--classify", "0:3")[0]["entities"][0]["score"]

    assert score("--prune", 0.9, "--calibration-dataset", tmp_path / "texts.txt") == score("--bits", 8)
    assert score("--prune", 0.9) != score("--bits", 8)


def test_agreement_is_measured_on_texts_that_did_not_shape_the_pruning(tmp_path):
    original = android.save_annotator(tmp_path / "original", android.annotator_root(embedding_weight=3))

    def prune(calibration, data):
        for name, words in [("calibration", calibration), ("data", data)]:
            (tmp_path / f"{name}.txt").write_text("\n".join(words * 1000))
        flags = ["--calibration-dataset", tmp_path / "calibration.txt", "--data", tmp_path / "data.txt"]
        (report,) = json_lines(
            "quantize", original, tmp_path / "out", "--prune", 0.9, "--max-drop", 100, *flags
        )
        return report["agreement"]["rows"], (tmp_path / "out").read_bytes()

    apart = prune(["Zuse"], ["Ada", "Hopper"])
    assert apart[0] == 2000
    assert prune(["Ada", "Zuse", "Hopper"], ["Ada", "Zuse", "Hopper"]) == apart
    assert prune(["Ada", "Zuse", "Hopper"], ["Babbage"])[1] != apart[1]


def test_an_annotator_keeps_all_else(tmp_path):
    root = android.with_patterns(
        android.annotator_root(), ("x", "(a)", {3: 0.5, 8: [{0: False, 2: "data"}, {}]})
    )
    root |= {
        0: "en",
        1: 804,
        14: False,
        16: {0: [{0: "phone", 1: [{1: {5: [{0: 2, 3: np.int64(2**40)}]}}]}]},
        17: {0: [{0: "phone", 1: np.uint8([1, 2, 3])}], 1: True},
        18: {0: [{0: "de"}], 1: [{0: "call", 1: [{0: np.int32([0]), 1: "Anrufen"}]}]},
        26: {0: np.int32([44, 46]), 1: [{0: "k", 1: 3}]},
    }
    original, out = android.save_annotator(tmp_path / "original", root), tmp_path / "out"
    textlite("quantize", original, out, "--bits", 4)
    expected = {**root, 3: {**root[3], 2: 4}, 4: {**root[4], 2: 4}}
    del expected[7]
    np.testing.assert_equal(android.unpack(out.read_bytes(), expected), {**expected, 7: None})
    assert all(out.read_bytes().index(bytes(root[network])) % 16 == 0 for network in (5, 6))

    newer = android.save_annotator(tmp_path / "newer", {**root, 8: {1: 4, 9: "new"}})
    textlite("annotate", newer, "text")
    assert "field 9" in error_of("quantize", newer, out, "--bits", 4)
    between = android.save_annotator(tmp_path / "between", {**root, 24: {0: "of no known type"}})
    assert "field 24" in error_of("quantize", between, out, "--bits", 4)


def test_agreement_is_measured_and_can_refuse(tmp_path):
    original = android.save_annotator(tmp_path / "original", android.annotator_root(embedding_weight=30))
    random = np.random.default_rng(0)
    texts = [" ".join("".join(random.choice(list("abcdeABC"), 3)) for _ in range(4)) for _ in range(100)]
    data, out = tmp_path / "texts.txt", tmp_path / "out"
    data.write_text("\n".join(texts))
    assert "--max-drop" in error_of("quantize", original, out, "--bits", 2, "--data", data, "--max-drop", 1)
    assert "limit of 10%" in error_of("quantize", original, out, "--bits", 1, "--data", data)
    assert not out.exists()
    (report,) = json_lines("quantize", original, out, "--bits", 2, "--data", data, "--max-drop", 100)
    before, after = (
        [{(e["start"], e["end"]) for e in line["entities"]} for line in json_lines("annotate", model, *texts)]
        for model in (original, out)
    )
    pairs = list(zip(before, after, strict=True))
    assert 0 < report["agreement"]["agreement"] == np.mean([old == new for old, new in pairs]) < 1
    assert report["entities"] == {
        "original": sum(len(old) for old in before),
        "kept": sum(len(old & new) for old, new in pairs),
        "new": sum(len(new - old) for old, new in pairs),
    }


def coin_tossing_identifier(path):
    """Its answers hang on values that 4 bits round away beside the large one in each row."""
    rows = np.float32(np.random.default_rng(0).normal(size=(200, 8)))
    rows[:, 0] = 1000
    network = android.language_network([rows])
    weights = network[1][0][0][3].reshape(8, -1).copy()
    weights[0] = 0
    network[1][0][0][3] = weights
    return android.save_language(path, android.language_root(network, reliability_thresh="0"))


@pytest.mark.parametrize("kind", ["annotator", "language"])
def test_without_data_a_smoke_test_refuses_a_ruined_model(tmp_path, kind):
    path, out = tmp_path / "original", tmp_path / "out"
    if kind == "annotator":
        original = android.save_annotator(path, android.annotator_root(embedding_weight=30))
        lossless, ruinous = ["--bits", 8], ["--bits", 1]
    else:
        original = coin_tossing_identifier(path)
        lossless, ruinous = ["--quantize", "float32"], ["--quantize", "int4"]
    message = error_of("quantize", original, out, *ruinous)
    needed = int(re.search(r"built-in inputs changed.*--max-drop (\d+)", message)[1])
    assert "nothing was written" in error_of("quantize", original, out, *ruinous, "--max-drop", needed - 1)
    assert not out.exists()
    (report,) = json_lines("quantize", original, out, *ruinous, "--max-drop", needed)
    assert report["smoke_test"]["changed"] > report["smoke_test"]["rows"] / 10 and "agreement" not in report
    (report,) = json_lines("quantize", original, out, *lossless)
    assert (report["smoke_test"]["rows"], report["smoke_test"]["changed"]) == (30, 0)


@pytest.mark.models
@pytest.mark.parametrize("release", ["android10", "android15"])
def test_androids_files_pass_the_smoke_test_unless_ruined(tmp_path, release):
    folder, out = shared(f"models/android/{release}"), tmp_path / "out"
    english = folder / "textclassifier.en.model"
    assert "built-in inputs" in error_of("quantize", english, out, "--bits", 1)
    textlite("quantize", english, out, "--bits", 4)
    for mode in ["int4", "int8", "fp16", "float32"]:
        textlite("quantize", folder / "lang_id.model", out, "--quantize", mode)


@pytest.mark.models
def test_androids_files_lose_nothing_to_a_type_that_holds_them(tmp_path):
    folder, out = shared("models/android/android15"), tmp_path / "out"
    texts = ["Guten Morgen", "Call (800) 123-456 at 350 Third Street, Cambridge on March 3, 2021"]
    for mode in ["int8", "float32"]:
        (report,) = json_lines(
            "quantize",
            folder / "lang_id.model",
            out,
            "--quantize",
            mode,
            "--data",
            "-",
            stdin="\n".join(texts),
        )
        assert (report["agreement"]["rows"], report["agreement"]["agreement"]) == (2, 1)
        for before, after in zip(network_of(folder / "lang_id.model")[0], network_of(out)[0], strict=True):
            np.testing.assert_array_equal(values_of(after[0]), values_of(before[0]))
    english = folder / "textclassifier.en.model"
    textlite("quantize", english, out, "--bits", 8)
    assert json_lines("annotate", out, *texts) == json_lines("annotate", english, *texts)
    assert out.stat().st_size < english.stat().st_size + 1000


@pytest.mark.parametrize(
    ("kind", "flags", "status", "message"),
    [
        ("annotator", [], 2, "--bits N"),
        ("annotator", ["--quantize", "fp16"], 2, "holds integers"),
        ("annotator", ["--bits", 9], 2, "--bits"),
        ("annotator", ["--prune", 1], 2, "--prune"),
        ("annotator", ["--bits", 4, "--max-drop", 1], 2, "--data"),
        ("annotator", ["--bits", 4, "--fallback-to-float"], 2, "for .tflite files"),
        ("language", ["--quantize", "int8", "--num-calibration-samples", 5], 2, "for .tflite files"),
        ("annotator", ["--bits", 4, "--target", "mediapipe"], 2, "--target"),
        ("rules", ["--bits", 4], 1, "only rules"),
        ("language", ["--bits", 3], 2, "int4, int8, fp16 or float32"),
        ("language", ["--prune", 0.5], 2, "no pruning mask"),
        ("tflite", ["--bits", 4], 2, "Android"),
    ],
)
def test_flags_that_do_not_suit_the_model_are_named(tmp_path, kind, flags, status, message):
    data = {
        "annotator": lambda: android.pack(android.annotator_root(), b"TC2 "),
        "rules": lambda: android.pack({}, b"TC2 "),
        "language": lambda: android.pack(
            android.language_root(android.language_network([np.eye(2)])), b"SM00"
        ),
        "tflite": lambda: android.annotator_root()[5],
    }[kind]()
    model = android.save(tmp_path / "model", data)
    assert message in textlite("quantize", model, tmp_path / "out", *flags, status=status).stderr
    assert not (tmp_path / "out").exists()
