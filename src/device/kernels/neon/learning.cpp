#include "device/kernels/vector/learning.h"

#include "device/kernels/neon/simd.h"

namespace textlite::kernels {

constinit const LearningKernels kNeonLearning = VectorLearning<Neon<struct ForLearning>>::table();

}  // namespace textlite::kernels
