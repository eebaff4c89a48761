#pragma once

#include <string>
#include <vector>

#include "cli/output.h"
#include "device/tasks/description.h"
#include "device/tasks/prediction.h"
#include "tools/io/reader.h"

namespace textlite::cli {

/// Shows predictions to people. The model must outlive it.
class PredictionTable {
 public:
  struct Style {
    /// Each input opens its first row: for when there are several.
    bool shows_input = false;
    /// Only the labels that the model chose, not the runners-up.
    bool chosen_only = false;
  };

  PredictionTable(const Description& model, Style style) : model_(model), style_(style) {}

  void add(const io::Row& input, const Example& example, const Prediction& prediction);
  void print() { table_.print(); }

 private:
  using Rows = std::vector<std::vector<std::string>>;

  Rows rows_of(const Example& example, const Prediction& prediction) const;
  Rows label_rows(const Prediction& prediction) const;
  Rows output_rows(const Prediction& prediction) const;

  const Description& model_;
  Style style_;
  Table table_;
};

}  // namespace textlite::cli
