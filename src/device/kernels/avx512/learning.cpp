#include "device/kernels/vector/learning.h"

#include "device/kernels/avx512/simd.h"

namespace textlite::kernels {

constinit const LearningKernels kAvx512Learning = VectorLearning<Avx512>::table();

}  // namespace textlite::kernels
