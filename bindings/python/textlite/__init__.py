"""Text models on devices: export, quantize, train and run them.

>>> textlite.load("sst2.tflite").classify("A lovely film.")[0].label
'POSITIVE'
"""

from . import _core
from ._annotator import Annotator
from ._errors import (
    CheckFailedError,
    DamagedError,
    Error,
    InputError,
    IoError,
    TextliteWarning,
    TooLargeError,
    UnsupportedError,
)
from ._jobs import compare, evaluate, export, inspect, metadata, quantize, train
from ._model import Model, load
from ._results import (
    Annotation,
    Answer,
    Comparison,
    Entity,
    Evaluation,
    Evidence,
    Hit,
    Hits,
    Inspection,
    Label,
    Labels,
    Metadata,
    TensorInfo,
    Tokens,
    WrittenIndex,
    WrittenModel,
)
from ._search import Index, index, search
from ._text_tools import langid, tokenize

__version__: str = _core.VERSION

__all__ = [
    "Annotation",
    "Annotator",
    "Answer",
    "CheckFailedError",
    "Comparison",
    "DamagedError",
    "Entity",
    "Error",
    "Evaluation",
    "Evidence",
    "Hit",
    "Hits",
    "Index",
    "InputError",
    "Inspection",
    "IoError",
    "Label",
    "Labels",
    "Metadata",
    "Model",
    "TensorInfo",
    "TextliteWarning",
    "Tokens",
    "TooLargeError",
    "UnsupportedError",
    "WrittenIndex",
    "WrittenModel",
    "compare",
    "evaluate",
    "export",
    "index",
    "inspect",
    "langid",
    "load",
    "metadata",
    "quantize",
    "search",
    "tokenize",
    "train",
]

# Pickles and tracebacks then hold only public names, so the private modules are free to change.
for _name in __all__:
    globals()[_name].__module__ = __name__
