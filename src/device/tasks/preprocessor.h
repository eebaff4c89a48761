#pragma once

#include <memory>
#include <string>
#include <vector>

#include "device/tasks/description.h"
#include "device/tasks/model_tokenizer.h"
#include "device/tasks/prediction.h"

namespace textlite {

struct ModelOptions {
  /// Tokenize as MediaPipe would, from its metadata, even where the file holds the exact tokenizer.
  bool mediapipe_tokenizer = false;
  /// Which of several signatures to run.
  std::string signature;
};

/// The inputs of one run of the graph.
struct Feed {
  /// In the graph's order. A free length is the text's own; a fixed one is padded. A fixed batch holds
  /// copies.
  std::vector<TensorValue> tensors;
  /// The tokens without padding: one entry, one for each choice, or none where the graph takes no ids.
  std::vector<Encoding> encodings;
  /// The leading tokens that are left out of pooling.
  size_t unpooled_tokens = 0;
  /// For tagging: the tokens that the window shares with each neighbour.
  size_t window_overlap = 0;
  /// How many copies the tensors hold.
  int32_t batch = 1;
  bool truncated = false;
};

/// Turns examples into input tensors. It runs nothing, so it is cheap to make. Immutable; copies share it.
class Preprocessor {
 public:
  explicit Preprocessor(const ModelFile& file, const ModelOptions& options = {});

  const Description& description() const;

  /// The exact tokenizer. Null for a file without one, and where MediaPipe's is in use.
  const Tokenizer* tokenizer() const;
  /// Of either sort, for showing tokens.
  const std::optional<ModelTokenizer>& model_tokenizer() const;

  /// Empty if the model takes texts or pictures. Otherwise why it takes only tensors, and the cure.
  const std::string& why_only_tensors() const;

  /// One feed, but: one for each window in tagging and answering, two for a pair to compare, and several
  /// where a model takes fewer choices at a time.
  std::vector<Feed> feeds(const Example& example) const;
  /// The ids that `feeds` would hold for one text, for a model with an exact tokenizer.
  Encoding encode(std::string_view text, const std::optional<std::string>& prompt) const;

 private:
  struct Parts;
  std::shared_ptr<const Parts> parts_;
};

/// Whether the text holds the model's mask token, or either of the usual ones.
bool has_mask(const Manifest& manifest, std::string_view text);

std::vector<size_t> mask_positions(const Tokenizer& tokenizer, const Manifest& manifest,
                                   const Encoding& encoding);

}  // namespace textlite
