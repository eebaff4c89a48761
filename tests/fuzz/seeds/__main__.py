"""usage: PYTHONPATH=tests python -m fuzz.seeds FOLDER [TARGET...]"""

import sys
import tempfile
from pathlib import Path

from fuzz.seeds import MAKERS, write_seeds

for target in sys.argv[2:] or MAKERS:
    with tempfile.TemporaryDirectory() as scratch:
        write_seeds(MAKERS[target], Path(sys.argv[1]) / target, Path(scratch))
