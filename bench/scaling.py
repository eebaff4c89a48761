"""Measures each job's CPU time and peak memory at a usual size, and at ten times that.

usage: scaling.py [PART OF A JOB'S NAME...]

It prints a Markdown table, in about two minutes. Some jobs read ../shared.
"""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.growth import JOBS, Workshop, measure


def main() -> None:
    print("| job | usual size | CPU s | at 10x | peak MB | at 10x |\n|---|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        shop = Workshop(Path(folder))
        for job in JOBS:
            if not any(part in job.name for part in sys.argv[1:] or [""]):
                continue
            usual, large = (measure(job.arguments(shop, factor * job.usual_size)) for factor in (1, 10))
            print(
                f"| {job.name} | {job.usual_size:,} {job.unit} | {usual.cpu_seconds:.2f} | "
                f"{large.cpu_seconds:.2f} | {usual.peak_megabytes:.0f} | {large.peak_megabytes:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
