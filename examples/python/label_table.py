"""Labels a table of any size on Dask. Each worker gets the model once, and needs no file of it.

    pip install "dask[dataframe]" distributed
    python label_table.py sst2.tflite reviews.parquet labelled --column text --scheduler tcp://HOST:8786

Without --scheduler it starts workers on this machine.
"""

import argparse

import dask.dataframe as dd
import pandas as pd
import textlite
from distributed import Client


def with_labels(part: pd.DataFrame, model: textlite.Model, column: str) -> pd.DataFrame:
    """A row with no text gets no label."""
    best = [labels[0] if labels else None for labels in model.classify(part[column], top_k=1)]
    return part.assign(
        predicted_label=pd.array([each and each.label for each in best], "string"),
        predicted_score=pd.array([each and each.score for each in best], "Float32"),
    )


def label_table(client: Client, table: dd.DataFrame, model: textlite.Model, column: str) -> dd.DataFrame:
    # Passed as it is, the model would travel inside the tasks. Scattered, they only refer to it.
    shared = client.scatter(model, broadcast=True, hash=False)
    no_rows = dd.utils.make_meta(table)
    return table.map_partitions(with_labels, shared, column, meta=with_labels(no_rows, model, column))


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", help="a text classifier's .tflite file")
    parser.add_argument("table", help="a Parquet file, or a folder of them")
    parser.add_argument("output", help="a folder for the labelled table")
    parser.add_argument("--column", default="text", help="the column that holds the texts")
    parser.add_argument("--scheduler", help="the address of a running cluster")
    arguments = parser.parse_args(words)

    # Dask runs a partition on each core, so a call takes one thread.
    model = textlite.load(arguments.model, threads=1)
    local = {} if arguments.scheduler else {"host": "127.0.0.1", "dashboard_address": None}
    with Client(arguments.scheduler, **local) as client:
        table = dd.read_parquet(arguments.table)
        label_table(client, table, model, arguments.column).to_parquet(arguments.output)


if __name__ == "__main__":
    main()
