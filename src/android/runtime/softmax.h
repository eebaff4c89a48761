#pragma once

#include <cstddef>
#include <span>
#include <vector>

// Android's softmax. Its exponential comes from a table of 128 steps, and is up to 0.3% off.

namespace textlite::android {

/// Throws ErrorCode::Damaged if a model's weights are so large that its logits overflowed.
void check_logits(std::span<const float> logits);

/// The probabilities, given a `shift` that no logit exceeds.
std::vector<float> softmax(std::span<const float> logits, float shift);

/// The probability of the largest logit. It is summed in another order, so the last digit may differ.
float probability_of_best(std::span<const float> logits, size_t best);

}  // namespace textlite::android
