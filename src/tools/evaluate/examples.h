#pragma once

#include <optional>
#include <span>
#include <string>

#include "device/base/reporter.h"
#include "device/tasks/session.h"
#include "tools/io/reader.h"

namespace textlite::evaluate {

/// The choices of a command, which go with every text.
struct ChoiceSource {
  std::vector<std::string> typed;
  /// A data file with a choice in each row.
  std::string file;

  bool is_given() const { return !typed.empty() || !file.empty(); }
  /// Those that were typed, and then the file's. Throws if the model or the options cannot take them, or if
  /// the options need some.
  std::vector<std::string> read(const Description& model, const PredictOptions& options,
                                const std::string& encoding, Reporter& reporter) const;
};

/// What a model reads from each row of a data file. `model` must outlive the reader.
io::Needs needs_of(const Description& model, io::Need labels);

/// The row as an example, for measuring a model rather than asking it: where a text for a fill-mask model has
/// no mask, its middle word is masked. Decodes the picture, if the row names one.
Example probe_of(const Description& model, const io::Row& row);

/// Hands over parts of `rows`, in which each has the `pair` and the `choices`, if there are any. Each row
/// holds a copy, so long ones go with few rows at once.
void with_shared_inputs(std::span<io::Row> rows, const std::optional<std::string>& pair,
                        const std::vector<std::string>& choices,
                        FunctionRef<void(std::span<io::Row>)> receive);

/// Hands over one prediction for each row, in order. That of a missing text is empty. So that no text is held
/// twice, a row lends its own to the session until it is answered.
void predict_rows(Session& session, std::span<io::Row> rows, const std::optional<std::string>& prompt,
                  const PredictOptions& options, Reporter& reporter,
                  FunctionRef<void(const io::Row&, Prediction&&)> receive);

}  // namespace textlite::evaluate
