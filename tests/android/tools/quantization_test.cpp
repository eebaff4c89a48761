#include "android/tools/quantization.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "device/base/error.h"

namespace textlite::android {
namespace {

TEST(AndroidQuantization, RefusesATargetBeforeReadingTheModel) {
  Reporter reporter;
  const auto quantize = [&] {
    quantize_android_model({}, "model", {}, {.bits = 4, .targets_mediapipe = true}, reporter);
  };
  EXPECT_THAT(quantize, testing::ThrowsMessage<Error>(testing::HasSubstr("--target")));
}

}  // namespace
}  // namespace textlite::android
