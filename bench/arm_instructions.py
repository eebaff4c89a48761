"""Counts the instructions that 64-bit Arm takes to load a model and answer one text twice, under qemu.

usage: arm_instructions.py API_ASK MODEL
"""

import re
import subprocess
import sys
from collections import Counter

TEXT = " ".join(["good"] * 126)  # 128 tokens, with the two marks
QEMU = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-d", "in_asm,exec,nochain", "-E"]


def instructions_by_function(isa: str, program: str, model: str) -> Counter[str]:
    """qemu lists a block's instructions when it translates it, and logs a line each time that it runs it."""
    command = [*QEMU, f"TEXTLITE_ISA={isa}", program, model, "1", f"text={TEXT}"]
    lengths: dict[int, int] = {}
    runs: Counter[str] = Counter()
    block = None
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as qemu:
        for line in qemu.stderr or ():
            if line.startswith("Trace"):
                runs[line] += 1
            elif line.startswith("IN:"):
                block = None
            elif line.startswith("0x"):
                if block is None:
                    block = int(line.partition(":")[0], 16)
                    lengths[block] = 0
                lengths[block] += 1
    if qemu.returncode:
        raise SystemExit(f"{command} failed")
    counts: Counter[str] = Counter()
    for line, times in runs.items():
        address, function = re.findall(r"\[\w+/(\w+)/.*\] (.*)", line)[0]
        counts[function] += times * lengths[int(address, 16)]
    return counts


if __name__ == "__main__":
    for isa in ["neon", "neon-dot", "neon-i8mm"]:
        counts = instructions_by_function(isa, *sys.argv[1:])
        shares = []
        for title, tile in [("int8", "Int8Gemm.*multiply"), ("float", "FloatGemm.*multiply")]:
            inside = sum(count for name, count in counts.items() if re.search(tile, name))
            shares.append(f"{inside / counts.total():.0%} in {title} tiles")
        print(f"{isa}: {counts.total() / 1e6:.0f} million instructions; {', '.join(shares)}")
