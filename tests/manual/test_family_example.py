import subprocess

import pytest
from support.cli import ROOT
from support.markdown import blocks


@pytest.mark.unsanitized
def test_the_new_family_compiles():
    (example,) = [block for block in blocks("docs/architecture.md") if block.language == "cpp"]
    command = ["c++", "-std=c++20", "-fsyntax-only", f"-I{ROOT / 'src'}", "-x", "c++", "-"]
    process = subprocess.run(command, input=example.code, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
