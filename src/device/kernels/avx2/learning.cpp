#include "device/kernels/vector/learning.h"

#include "device/kernels/avx2/simd.h"

namespace textlite::kernels {

constinit const LearningKernels kAvx2Learning = VectorLearning<Avx2>::table();

}  // namespace textlite::kernels
