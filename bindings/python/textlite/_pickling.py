"""Models pickle by content, so that a worker on another machine needs no file."""

from typing import Any

from . import _core
from ._errors import UnsupportedError

_VERSION = 1


class PickledByContent:
    """For a class that `_open` fills from a path or bytes, and options that pickle."""

    _native: _core.Model | _core.Annotator
    _options: dict[str, Any]

    def _open(self, model: object, options: dict[str, Any]) -> None:
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        return {"version": _VERSION, "model": self._native.content(), "options": self._options}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["version"] > _VERSION:
            raise UnsupportedError("this model was pickled by a newer textlite; upgrade textlite here too")
        self._open(state["model"], state["options"])
