"""The models that the encoder benchmark runs, and where their converted files are kept."""

from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TEXTLITE = ROOT / "build" / "textlite"
FOLDER = ROOT / "build-bench"
DATA = ROOT.parent / "shared" / "data"
LENGTHS = (25, 128)


@dataclass(frozen=True)
class Workload:
    name: str
    checkpoint: str
    task: str
    layers: int = 0
    width: int = 0
    feed_forward: int = 0

    def file(self, variant: str, suffix: str) -> Path:
        return FOLDER / f"{self.name}.{variant}.{suffix}"

    @property
    def takes_images(self) -> bool:
        return self.task == "image-classification"

    def operations(self, tokens: int, last_layer_rows: int) -> tuple[float, float]:
        """Multiplications and additions in the encoder's linear layers, and in its attention."""
        query_rows = (self.layers - 1) * tokens + last_layer_rows
        for_keys = self.layers * tokens * 2 * self.width**2
        for_queries = query_rows * (2 * self.width**2 + 2 * self.width * self.feed_forward)
        return 2.0 * (for_keys + for_queries), 2.0 * query_rows * tokens * 2 * self.width


DISTILBERT = Workload(
    "distilbert",
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "text-classification",
    6,
    768,
    3072,
)
MINILM = Workload("minilm", "sentence-transformers/all-MiniLM-L6-v2", "feature-extraction", 6, 384, 1536)
MPNET = Workload("mpnet", "sentence-transformers/all-mpnet-base-v2", "feature-extraction", 12, 768, 3072)
# The shape of deberta-v3-small with random weights, which convert_for_peers.py makes.
DEBERTA = Workload("deberta-v3", str(FOLDER / "deberta-v3-random"), "feature-extraction", 6, 768, 3072)
RESNET = Workload("resnet-50", "microsoft/resnet-50", "image-classification")
WORKLOADS = (DISTILBERT, MINILM, MPNET, DEBERTA, RESNET)
