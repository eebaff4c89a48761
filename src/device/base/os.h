#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

/// The device library calls the operating system only from the folder os/, which implements this header,
/// mapped_file.h and output_file.h. It works without threads (TEXTLITE_NO_THREADS) and without mmap
/// (TEXTLITE_NO_MMAP).
namespace textlite {

enum class CpuFeature {
  Avx2,  // with FMA
  AvxVnni,
  Avx512Vnni,  // with BW, DQ and VL
  Amx,         // for int8 and bfloat16, on Linux, once the process has been granted it
  Neon,        // on 32-bit Arm, where it is optional
  NeonDot,
  NeonI8mm,
};

/// False for the features of another architecture.
bool cpu_has(CpuFeature feature);

/// Asks Linux to let this process use AMX, and says whether it may. From then on Linux refuses signal stacks
/// too small for the tiles, in the whole process. So only code that knows its host calls this, and before any
/// kernel is chosen.
bool request_amx();

/// The cores that this process may use, not counting hyperthreads. 0 if the system does not say.
int physical_cores();

struct ReleasePages {
  void* allocation;
  size_t bytes;
  void operator()(uint8_t* /*start*/) const;
};
using LargePages = std::unique_ptr<uint8_t, ReleasePages>;

/// Zeros on a 64-byte boundary, in large (huge) pages where the system has them. Null if memory has run out.
LargePages allocate_large_pages(size_t bytes);

/// Lets the system drop these pages of a mapped file. They come back when read again.
void drop_file_pages(std::span<const uint8_t> bytes);

}  // namespace textlite
