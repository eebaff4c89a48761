#pragma once

#include "tools/train/features.h"
#include "tools/train/objective.h"

namespace textlite::train {

/// A trained n-gram classifier, as its file holds it.
struct NGramClassifier {
  std::shared_ptr<const Features> features;
  std::vector<GroupTable> tables;
  LinearLayer head;

  /// One of zeros, whose file is as large as a trained one's.
  static NGramClassifier blank(std::shared_ptr<const Features> features, int32_t width, int32_t block,
                               int32_t labels);

  /// Appends the rows and their logits.
  void predict(const std::vector<std::string>& texts, const Rows& rows, ThreadPool& threads,
               HeldOut& held_out) const;
};

/// The graph, with MediaPipe's metadata and the labels.
ModelFile model_file_of(const NGramClassifier& classifier, const Objective& objective,
                        mediapipe::AppDescription description = {});

}  // namespace textlite::train
