"""By default, models run on Arm's vector kernels: qemu logs each function that runs.

`make test-arm` names this file, with the build folder in TEXTLITE_DEVICE_BUILD.
"""

import re

import pytest
from support.cli import ROOT
from support.device_build import BUILD, run_program

FILES = ROOT / "tests/compatibility/files"
# Each processor's int8 product. The Cortex-R5F has no NEON.
PROCESSORS = {
    "qemu-aarch64": {"max": "SmmlaProduct", "neoverse-n1": "SdotProduct", "cortex-a72": "PairwiseProduct"},
    "qemu-arm": {"max": "PairwiseProduct", "cortex-a8": "PairwiseProduct", "cortex-r5f": None},
}[(BUILD / "emulator.txt").read_text().split()[0]]


@pytest.mark.parametrize("processor", PROCESSORS)
@pytest.mark.parametrize(
    "model, kernel",
    [
        (FILES / "classifier.tflite", "VectorFloatGemm.*Neon"),
        (FILES / "classifier.tflite", "VectorElementwise.*Neon"),
        (FILES / "int8_dynamic.tflite", "VectorInt8Gemm.*{product}"),
    ],
)
def test_the_kernels_that_run(processor, model, kernel, tmp_path, monkeypatch):
    log = tmp_path / "log"
    for name, value in {"QEMU_CPU": processor, "QEMU_LOG": "in_asm", "QEMU_LOG_FILENAME": str(log)}.items():
        monkeypatch.setenv(name, value)
    run_program("api_ask", model, 1, "text=The film was good.")
    functions = "\n".join(re.findall(r"^IN: (.*textlite.*)", log.read_text(), re.MULTILINE))
    assert functions
    if product := PROCESSORS[processor]:
        assert re.search(kernel.format(product=product), functions)
    else:
        assert "Neon" not in functions
