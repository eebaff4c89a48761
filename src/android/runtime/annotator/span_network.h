#pragma once

#include <span>

#include "android/runtime/annotator/span_features.h"
#include "device/runtime/executor.h"

namespace textlite::android {

/// One of the annotator's .tflite networks, which take the vectors of spans. Threads may share it.
class SpanNetwork {
 public:
  /// Runs the network once, to check that it gives `outputs` floats for a span.
  SpanNetwork(const Bytes& tflite, const FlatTable& feature_options, const BucketTable& table,
              size_t outputs);

  const SpanFeatures& features() const { return features_; }
  const Plan& plan() const { return plan_; }

  /// The outputs for each of the vectors. `executor` is one of `plan()`, and owns the result.
  std::span<const float> run(std::span<const float> span_vectors, Executor& executor) const;

 private:
  SpanFeatures features_;
  Plan plan_;
  size_t outputs_;
};

}  // namespace textlite::android
