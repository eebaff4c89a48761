"""Holds the inner loop of each 64-bit Arm tile to llvm-mca's models of a little core and a big one.

A figure is the time of the loop's multiplications alone over that of the whole loop. Memory is not modelled.
usage: arm_model.py LLVM_MCA
"""

import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[1] / "src"
ITERATIONS = 200


@dataclass(frozen=True)
class Tile:
    name: str
    source: str
    architecture: str
    multiplications: tuple[str, ...]
    # Cores that have no better instruction.
    cores: tuple[str, str]


TILES = (
    Tile("float32", "neon.cpp", "armv8-a", ("fmla",), ("cortex-a55", "cortex-a710")),
    Tile("int8, NEON", "neon.cpp", "armv8-a", ("smull", "smull2", "sadalp"), ("cortex-a53", "cortex-a72")),
    Tile("int8, dot product", "neon_dot.cpp", "armv8.2-a+dotprod", ("sdot",), ("cortex-a55", "cortex-a78")),
    Tile("int8, i8mm", "neon_i8mm.cpp", "armv8.2-a+i8mm", ("smmla",), ("cortex-a510", "cortex-a710")),
)


def inner_loops(tile: Tile) -> list[list[str]]:
    """In each tile, the instructions from a label to a branch back to it, with no label between."""
    flags = ["-std=c++20", "-O2", "-ffp-contract=off", f"-march={tile.architecture}", f"-I{SOURCES}"]
    source = SOURCES / "device/kernels/isa" / tile.source
    assembly = subprocess.check_output(["aarch64-linux-gnu-g++", *flags, "-S", "-o-", source], text=True)
    assembly = re.sub(r"^(#|//).*\n", "", assembly, flags=re.MULTILINE)
    tiles = re.findall(r"^_Z\w*Gemm\w*8multiply\w*:\n(.*?)\.cfi_endproc", assembly, re.MULTILINE | re.DOTALL)
    loops = re.finditer(r"^(\.L\d+):\n((?:\t.*\n)*?\t\w.*\1\n)", "".join(tiles), re.MULTILINE)
    return [re.findall(r"^\t(\w.*)", loop[2], re.MULTILINE) for loop in loops]


def cycles(mca: str, core: str, instructions: list[str]) -> int:
    command = [mca, "-mtriple=aarch64", f"-mcpu={core}", f"-iterations={ITERATIONS}", "-all-views=false"]
    report = subprocess.check_output([*command, "-summary-view"], input="\n".join(instructions), text=True)
    return int(re.findall(r"Total Cycles:\s+(\d+)", report)[0])


def independent(multiplications: list[str]) -> list[str]:
    """The same instructions with no wait for one another, which is the core's peak."""
    return [
        re.sub(r"v\d+", "v31", line).replace("v31", f"v{index % 24}", 1)
        for index, line in enumerate(multiplications)
    ]


def report(mca: str, tile: Tile) -> None:
    def multiplications(loop: list[str]) -> list[str]:
        return [line for line in loop if line.split()[0] in tile.multiplications]

    loop = max(inner_loops(tile), key=lambda each: (len(multiplications(each)), -len(each)))
    work = multiplications(loop)
    shares = []
    for core in tile.cores:
        peak = min(cycles(mca, core, independent(order)) for order in (work, sorted(work)))
        shares.append(f"{core} {peak / cycles(mca, core, loop):.0%}")
    print(f"{tile.name}: {len(work)} of {len(loop)} instructions multiply; {', '.join(shares)}")


if __name__ == "__main__":
    for each in TILES:
        report(sys.argv[1], each)
