#pragma once

#include <span>
#include <vector>

#include "tools/train/answers.h"

namespace textlite::train {

/// Vectors of one width, laid end to end.
struct Vectors {
  int32_t width = 1;
  std::vector<float> values;

  size_t count() const { return values.size() / width; }
  std::span<const float> operator[](size_t row) const { return {&values[row * width], size_t{1} * width}; }
  Vectors gather(const Rows& rows) const;
  /// Each of length 1, or all zeros.
  Vectors normalized() const;
};

/// Texts that say nothing, such as digits and runs over the keyboard. The first is empty.
std::vector<std::string> junk_texts(const Corpus& corpus);

/// The closeness of a model that has a vector for each text: the cosine to the nearest of the training
/// vectors, and far less if an example of none, or junk, is nearer still.
class Prototypes {
 public:
  static constexpr ThresholdBounds kBounds = {.lowest = -5, .untested = -3};

  struct Limits {
    /// Where there are more rows, neighbours under one label are merged.
    size_t most = 0;
    bool in_float16 = true;
  };

  /// `vectors` has one for each row of the corpus. These and `junk` have the length 1.
  Prototypes(const Corpus& corpus, const Vectors& vectors, const Rows& rows, const Vectors& junk,
             Limits limits);

  /// Appends the closeness of each of these vectors, which have the length 1.
  void measure(const Vectors& vectors, std::vector<float>& closeness) const;
  TensorId add_to(GraphBuilder& graph, TensorId vector) const;

 private:
  /// The known ones, and then the others.
  LinearLayer cosines_;
  int32_t known_ = 0;
  /// Makes up for encoders that find all texts alike.
  float scale_ = 1;
  bool in_float16_;
};

}  // namespace textlite::train
