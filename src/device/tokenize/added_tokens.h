#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "device/base/function_ref.h"
#include "device/tokenize/step.h"
#include "device/tokenize/vocabulary.h"

namespace textlite::tokenize {

/// Finds added tokens in a text: the leftmost first, and there the longest.
class AddedTokenFinder {
 public:
  static constexpr int32_t kPlainText = -1;
  using Visitor = FunctionRef<void(int32_t id, size_t begin, size_t end)>;

  /// With `normalizers`, finds the tokens that are marked as normalized; without, the others.
  AddedTokenFinder(const std::vector<AddedToken>& tokens, const Vocabulary& vocabulary,
                   const Rewriter* normalizers);

  bool empty() const { return tokens_.empty(); }

  /// Visits the tokens, and the stretches of plain text between them.
  void split(std::string_view text, Visitor visit) const;

 private:
  size_t next_possible_start(std::string_view text, size_t position) const;

  std::vector<AddedToken> tokens_;
  std::vector<uint32_t> trie_units_;
  std::array<bool, 256> starts_token_{};
  std::string first_bytes_;
};

}  // namespace textlite::tokenize
