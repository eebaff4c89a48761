#pragma once

#include <algorithm>
#include <optional>
#include <string_view>
#include <vector>

#include "device/tasks/preprocessor.h"

// The ways into a graph: token ids, the caller's own tensors, strings and pixels.

namespace textlite {

/// Where a graph wants its token ids, mask and type ids, and in what shape.
class IdInputs {
 public:
  /// Nothing if the graph has an input that is none of the three.
  static std::optional<IdInputs> find(const Description& model);

  bool has_mask() const { return std::ranges::count(roles_, InputRole::Mask) > 0; }
  size_t stored_length() const { return shape_[-1]; }
  std::optional<size_t> fixed_length() const {
    return signature_[-1] < 0 ? std::nullopt : std::optional(stored_length());
  }
  /// For multiple choice: how many choices one run takes, unless it takes any number.
  std::optional<size_t> fixed_choices() const {
    return has_free_choices() ? std::nullopt : std::optional<size_t>(shape_[1]);
  }

  /// One encoding, or one for each choice. Only the inputs of `model` are read.
  Feed feed(const Description& model, std::vector<Encoding> encodings, size_t unpooled_tokens = 0) const;
  /// Whether all inputs are int32, with one row of any length.
  bool takes_plain_ids(const Description& model) const;
  /// For such inputs. The feed has no encodings.
  Feed feed_characters(const CharacterTokenizer& tokenizer, std::string_view text, size_t max_length) const;

 private:
  enum class InputRole { Ids, Mask, TypeIds };

  bool has_free_choices() const { return signature_.rank() == 3 && signature_[1] < 0; }
  Shape shape_for(const std::vector<Encoding>& encodings) const;

  std::vector<InputRole> roles_;
  Shape shape_;
  /// With -1 for a free dimension.
  Shape signature_;
};

/// Float values for an input of another type are converted, and so quantized.
Feed feed_tensors(const Description& model, std::vector<TensorValue> tensors);

Feed feed_string(const Description& model, std::string_view text);

Feed feed_image(const Description& model, const Image& image);

}  // namespace textlite
