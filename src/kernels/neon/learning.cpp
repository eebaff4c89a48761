#include "kernels/vector/learning.h"

#include "kernels/neon/simd.h"

namespace textlite::kernels {

constinit const LearningKernels kNeonLearning = VectorLearning<Neon<struct ForLearning>>::table();

}  // namespace textlite::kernels
