#pragma once

#include <span>
#include <vector>

#include "binding/interpreter.h"
#include "device/tasks/model_tokenizer.h"
#include "device/tasks/prediction.h"
#include "tools/io/reader.h"

/// Inputs come, and results go, as the tuples that textlite/_core.pyi names.
namespace textlite::python {

std::vector<io::Row> rows_of(const nb::list& rows);

nb::object ranking_tuple(const Prediction& prediction);

/// The tuple that suits the task. Its offsets count code points.
nb::object prediction_tuple(Task task, const io::Row& row, const Prediction& prediction);

nb::list tokenize_rows(const ModelTokenizer& tokenizer, const nb::list& rows);

}  // namespace textlite::python
