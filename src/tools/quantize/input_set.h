#pragma once

#include <span>
#include <string>
#include <vector>

#include "device/base/reporter.h"
#include "device/tasks/preprocessor.h"
#include "tools/io/reader.h"
#include "tools/quantize/calibration.h"

namespace textlite::quantize {

/// Inputs to calibrate a model on, or to compare two models on.
struct InputSet {
  /// For messages: where the rows are from.
  std::string source;
  std::vector<io::Row> rows;
  /// For a model that is given tensors: those of each row.
  std::vector<Sample> tensors;
  /// The labels come from a column that may hold something else.
  bool has_guessed_labels = false;

  size_t size() const { return rows.size(); }
  InputSet subset(std::span<const size_t> indexes) const;
  InputSet part(size_t first, size_t count) const;
  /// The same for rows that give the model the same input.
  size_t hash_of(size_t index) const;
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
  /// That many of the other rows follow them.
  size_t spare = 0;
};

/// The inputs of each of the file's graphs. Only the default signature's can be texts or pictures.
std::vector<InputSet> read_inputs_by_graph(const ModelFile& file, const InputRequest& request,
                                           Reporter& reporter);

/// For the default signature. Throws if there are no rows.
InputSet read_input_set(const ModelFile& file, const InputRequest& request, Reporter& reporter);

/// Makes rows of plain text fit the model's task, with questions or choices where it needs them.
InputSet inputs_from_texts(const Description& model, std::string source, std::vector<io::Row> rows);

/// Up to `count` sentences; for a model that takes none, made-up tensors, or else nothing.
InputSet built_in_inputs(const ModelFile& file, size_t count = 8);

/// The graph's inputs for each row.
CalibrationSet calibration_of(const Preprocessor& model, const InputSet& inputs);

/// The same for each of the file's graphs, with a text that fills the model.
std::vector<CalibrationSet> calibration_by_graph(const ModelFile& file, std::span<const InputSet> inputs);

}  // namespace textlite::quantize
