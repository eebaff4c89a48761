#pragma once

#include <optional>
#include <span>
#include <string>

#include "device/base/reporter.h"
#include "device/tasks/session.h"
#include "tools/io/reader.h"

namespace textlite::evaluate {

/// What a model reads from each row of a data file. `model` must outlive the reader.
io::Needs needs_of(const Description& model, io::Need labels);

/// The row as an example, for measuring a model rather than asking it: where a text for a fill-mask model has
/// no mask, its middle word is masked. Decodes the picture, if the row names one.
Example probe_of(const Description& model, const io::Row& row);

/// Hands over one prediction for each row, in order. That of a missing text is empty. So that no text is held
/// twice, a row lends its own to the session until it is answered.
void predict_rows(Session& session, std::span<io::Row> rows, const std::optional<std::string>& prompt,
                  const PredictOptions& options, Reporter& reporter,
                  FunctionRef<void(const io::Row&, Prediction&&)> receive);

}  // namespace textlite::evaluate
