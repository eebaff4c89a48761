"""examples/python/label_table.py, on a cluster of two processes on the loopback interface."""

import runpy
import shutil

import pytest
from support.cli import ROOT
from support.python_package import FILES
from support.task_oracles import close_to
from support.tiny_tasks import encode, litert_outputs, sentence

pytestmark = pytest.mark.unsanitized


def test_each_worker_loads_the_model_once(tmp_path):
    import pandas as pd
    from distributed import Client, LocalCluster

    def count_loads():
        import textlite

        restore, textlite.loads = textlite.Model.__setstate__, []
        textlite.Model.__setstate__ = lambda model, state: textlite.loads.append(restore(model, state))

    def loads():
        import textlite

        return len(textlite.loads)

    texts = [sentence(seed, 8) for seed in range(9)]
    table = pd.DataFrame({"id": range(20_000), "review": [*texts, None] * 2000})
    (tmp_path / "table").mkdir()
    for part in range(20):
        table[1000 * part : 1000 * (part + 1)].to_parquet(tmp_path / "table" / f"{part:02}.parquet")
    model = shutil.copy(FILES / "classifier.tflite", tmp_path)

    main = runpy.run_path(str(ROOT / "examples" / "python" / "label_table.py"))["main"]
    quiet = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=2, host="127.0.0.1", local_directory=tmp_path, **quiet
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        client.run(count_loads)
        paths = [model, str(tmp_path / "table"), str(tmp_path / "labelled")]
        main([*paths, "--column", "review", "--scheduler", cluster.scheduler_address])
        assert list(client.run(loads).values()) == [1, 1]

    assert len(list((tmp_path / "labelled").iterdir())) > 2
    labelled = pd.read_parquet(tmp_path / "labelled").sort_values("id")
    scores = [litert_outputs(model, encode(text))["probability"] for text in texts]
    expected = [["bad", "fair", "good"][each.argmax()] for each in scores]
    assert labelled["predicted_label"].fillna("none").tolist() == [*expected, "none"] * 2000
    assert labelled["predicted_score"][:9].tolist() == close_to([each.max() for each in scores])
