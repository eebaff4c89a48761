#include "device/kernels/learning.h"

namespace textlite::kernels {

// Apart from the list in isa.cpp, so that an app that never trains links none of these.
const LearningKernels& learning(Isa isa) {
  if (isa == Isa::Scalar) return kScalarLearning;
#if defined(__x86_64__)
  return isa == Isa::Avx512 ? kAvx512Learning : kAvx2Learning;
#elif defined(__aarch64__)
  return kNeonLearning;
#else
  return kScalarLearning;
#endif
}

}  // namespace textlite::kernels
