"""The `textlite` command."""

import signal
import sys

from . import _core


def _main() -> int:
    # Ctrl-C ends the command at once, as it ends the native program. Outputs appear whole or not at all.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _core.run_program(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(_main())
