#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "device/runtime/operators/number_format.h"
#include "device/tasks/preprocessor.h"

namespace textlite {

/// Computes what a static embedder's graph does, straight from its table. Running the graph's dozen operators
/// would take several times as long as the sum itself. Immutable.
class StaticEmbedder {
 public:
  /// Null unless the manifest says that the graph is one, and its table is in a form that this reads.
  static std::shared_ptr<const StaticEmbedder> find(const Graph& graph, const Preprocessor& preprocessor);

  StaticEmbedder(const Graph& graph, const Tensor& table, const Preprocessor& preprocessor);

  size_t width() const { return table_.shape[1]; }
  /// Writes `width()` values for each text, and returns whether any was cut.
  bool embed(std::span<const std::string_view> texts, const std::optional<std::string>& prompt,
             float* out) const;

 private:
  /// Keeps the ids that count, and starts to fetch their rows.
  void select_rows(std::vector<int32_t>& ids) const;
  void average_rows(std::span<const int32_t> ids, float* out) const;

  Preprocessor preprocessor_;
  Tensor table_;
  std::optional<operators::ScaleTable> scales_;
  /// For an int8 table, one for each row.
  std::vector<float> row_scales_;
  int32_t skipped_id_ = -1;
  bool normalizes_;
};

}  // namespace textlite
