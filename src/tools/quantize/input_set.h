#pragma once

#include <string>
#include <vector>

#include "device/base/reporter.h"
#include "device/tasks/preprocessor.h"
#include "tools/io/reader.h"
#include "tools/quantize/calibration.h"

namespace textlite::quantize {

/// Inputs to calibrate a model on, or to compare two models on.
struct InputSet {
  /// For messages: a file's path, or "built-in inputs".
  std::string source;
  std::vector<io::Row> rows;
  /// For a model that takes only tensors: those of each row.
  std::vector<Sample> tensors;
  /// The labels come from a column that may hold something else.
  bool has_guessed_labels = false;

  size_t size() const { return rows.size(); }
  InputSet part(size_t first, size_t count) const;
  Example example(const Description& model, size_t index) const;
  /// Whether the rows have labels that suit the model's task.
  bool can_score(const Description& model) const;
};

struct InputRequest {
  std::string path;
  io::ReadOptions columns;
  io::Need labels = io::Need::No;
  /// That many rows are drawn evenly from the whole file, since files are often sorted, and shuffled.
  /// The draw is always the same. 0 takes every row, in order.
  size_t draw = 0;
};

/// For the default signature. Throws if there are no rows.
InputSet read_input_set(const ModelFile& file, const InputRequest& request, Reporter& reporter);

/// A few sentences; for a model that takes none, made-up tensors, or else nothing.
InputSet built_in_inputs(const Preprocessor& model);

/// The graph's inputs for each row.
Calibration calibration_of(const Preprocessor& model, const InputSet& inputs);

/// An entry for each of the file's graphs, from `draw` rows. Throws or warns if there are too few.
std::vector<Calibration> read_calibration(const ModelFile& file, const InputRequest& request,
                                          Reporter& reporter);

}  // namespace textlite::quantize
