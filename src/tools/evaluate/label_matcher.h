#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_map>

namespace textlite::evaluate {

/// Finds the model's label that a data file means: by name, in any letter case or Unicode form, or by index.
class LabelMatcher {
 public:
  /// `labels` must outlive the matcher.
  explicit LabelMatcher(std::span<const std::string> labels);

  std::optional<size_t> find(const std::string& written) const;
  /// As `find`, but throws, listing the model's labels.
  size_t match(const std::string& written) const;

 private:
  std::span<const std::string> labels_;
  std::unordered_map<std::string, size_t> exact_;
  std::unordered_map<std::string, size_t> folded_;
  std::unordered_map<double, size_t> numeric_;
};

}  // namespace textlite::evaluate
