#pragma once

#include "device/kernels/elementwise.h"
#include "device/kernels/tiles.h"

// What each instruction set's folder defines. `isa.cpp` lists them, for dispatch, tests and benchmarks.
namespace textlite::kernels {

extern const ElementwiseKernels kScalarElementwise, kAvx2Elementwise, kAvx512Elementwise, kNeonElementwise;
extern const FloatTiles kScalarFloatTiles, kAvx2FloatTiles, kAvx512FloatTiles, kNeonFloatTiles;
extern const Int8Tiles kScalarInt8Tiles, kAvx2Int8Tiles, kAvx512Int8Tiles, kNeonInt8Tiles, kNeonDotInt8Tiles,
    kNeonI8mmInt8Tiles;

}  // namespace textlite::kernels
