#pragma once

#include <string>
#include <vector>

#include "device/base/function_ref.h"
#include "device/base/reporter.h"
#include "device/tasks/preprocessor.h"
#include "tools/io/reader.h"
#include "tools/quantize/quantization.h"

namespace textlite::quantize {

/// A value for each of a graph's inputs, in their order.
using Sample = std::vector<TensorValue>;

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
  /// The rows whose index passes, which are tried in order.
  InputSet where(FunctionRef<bool(size_t)> passes) const;
  InputSet part(size_t first, size_t count) const;
  /// The same for rows that give the model the same input.
  size_t hash_of(size_t index) const;
  /// Tensors that are given as floats are converted for a model with quantized inputs.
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

/// The default signature comes first.
std::vector<Description> describe_each_graph(const ModelFile& file);

/// For the default signature. Throws if there are no rows.
InputSet read_input_set(const ModelFile& file, const InputRequest& request, Reporter& reporter);

/// Up to `count` sentences; for a model that takes none, made-up tensors, or else nothing.
InputSet built_in_inputs(const ModelFile& file, size_t count = 8);

/// The user's rows, divided into those that shape the model and those that measure it. No row does both.
struct RowSplit {
  /// For each graph, or empty where the mode is not calibrated.
  std::vector<InputSet> calibration;
  /// The texts to trim the vocabulary to, less those of `held_out`.
  std::vector<std::string> corpus;
  std::vector<std::string> held_out_corpus;
  /// From `--data`, or else the calibration set, or else the corpus. Empty if there are too few rows.
  InputSet held_out;
};

/// Reads each file once. Where too few rows are new to the model, a fifth are withheld from shaping it.
RowSplit split_rows(const ModelFile& model, const QuantizationOptions& options, Reporter& reporter);

}  // namespace textlite::quantize
