"""Exceptions, warnings and notes. The extension module sends its own through the functions here."""

import errno
import logging
import os
import re
import sys
import warnings


class Error(Exception):
    """The base of textlite's exceptions. The message names the file, the place and the cure."""


class InputError(Error, ValueError):
    """A text, a data file or an option is wrong, or the model has another task."""


class DamagedError(Error):
    """A model or a checkpoint breaks its format."""


class UnsupportedError(Error):
    """Valid, but beyond this version of textlite."""


class TooLargeError(Error):
    """Past a documented limit."""


class IoError(Error, OSError):
    """The disk or the network failed. For a path that does not exist it is a FileNotFoundError too."""


class CheckFailedError(Error):
    """The result was not accurate enough to keep, so nothing was written."""


class _NotFoundError(IoError, FileNotFoundError):
    pass


class TextliteWarning(UserWarning):
    """Something that the command line would print as a warning."""


_COMMAND_OR_FLAG = re.compile(
    r"textlite [a-z]+ (?:-m |[^ ]+ [^ ]+ --)[^;`]*|(?<![^ (])--([a-z]+(?:-[a-z]+)*)"
)


def _with_keywords(message: str) -> str:
    """Spells --max-drop as `max_drop`, except in a command that is there to be pasted."""
    return _COMMAND_OR_FLAG.sub(
        lambda found: f"`{found[1].replace('-', '_')}`" if found[1] else found[0], message
    )


def exception_for(kind: type[Error], message: str) -> Error:
    if kind is IoError and os.strerror(errno.ENOENT) in message:
        kind = _NotFoundError
    return kind(_with_keywords(message))


def warn(message: str) -> None:
    """Blames the caller's line, however deep in the package this is."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(_with_keywords(message), TextliteWarning, stacklevel=level)


def note(message: str) -> None:
    logging.getLogger("textlite").info("%s", _with_keywords(message))


def progress(line: str) -> None:
    """Rewrites one line of a terminal or a notebook. An empty one clears it."""
    if sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules):
        shown = "".join(filter(str.isprintable, line))
        print(f"\r{shown:<70.70}\r", end="", file=sys.stderr, flush=True)
