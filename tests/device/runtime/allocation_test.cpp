#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>

#include "device/runtime/toy_encoder.h"

// The sanitizers bring their own allocator, which this would bypass.
#ifndef TEXTLITE_SANITIZED

namespace {
std::atomic<int64_t> allocations = 0;
}

void* operator new(size_t bytes) {
  ++allocations;
  return std::malloc(bytes);
}
void* operator new(size_t bytes, std::align_val_t alignment) {
  ++allocations;
  return std::aligned_alloc(static_cast<size_t>(alignment), bytes);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }

namespace textlite {
namespace {

TEST(Executor, AllocatesNothingOnceItHasSeenTheLargestInput) {
  const Plan plan(ToyEncoder::build({.head = ToyHead::MaskedSum, .free_length = true, .int8 = true}));
  ThreadPool threads(2);
  Executor executor(plan, threads);
  const ToyInput large({59}, 60);
  const ToyInput small({20}, 30);
  const int64_t at_start = allocations;
  executor.run(large.views);
  const int64_t after_first = allocations;
  executor.run(small.views);
  executor.run(large.views);
  EXPECT_GT(after_first, at_start);
  EXPECT_EQ(allocations, after_first);
}

}  // namespace
}  // namespace textlite

#endif
