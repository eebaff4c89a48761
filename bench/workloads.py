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
# The layers of today's embedders, with random weights and 8,000 tokens, which convert_embedders.py makes.
GEMMA = Workload("embeddinggemma", str(FOLDER / "embeddinggemma-random"), "feature-extraction")
QWEN = Workload("qwen3-0.6b", str(FOLDER / "qwen3-0.6b-random"), "feature-extraction")
MODERNBERT = Workload("modernbert-base", str(FOLDER / "modernbert-base-random"), "feature-extraction")
MODEL2VEC = FOLDER / "minilm-model2vec"
WORKLOADS = (DISTILBERT, MINILM, MPNET, DEBERTA, RESNET)
