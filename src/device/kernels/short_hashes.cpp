#include "device/kernels/short_hashes.h"

#include "device/kernels/isa.h"

namespace textlite::kernels {

int32_t hash_some_windows([[maybe_unused]] const ShortHashes& job, [[maybe_unused]] int32_t* ids) {
#if defined(__x86_64__)
  // Only AVX-512 multiplies 64-bit lanes.
  if (job.length <= ShortHashes::kMaxLength && job.buckets <= ShortHashes::kMaxBuckets &&
      active_isa() == Isa::Avx512) {
    return avx512_hash_windows(job, ids);
  }
#endif
  return 0;
}

}  // namespace textlite::kernels
