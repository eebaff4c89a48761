#pragma once

#include <span>
#include <string>
#include <vector>

#include "device/base/reporter.h"
#include "device/tasks/session.h"
#include "tools/io/reader.h"

namespace textlite::evaluate {

/// What a model reads from each row of a data file.
io::Needs needs_of(const Description& model, io::Need labels);

/// Decodes the picture, if the row names one.
Example example_of(const io::Row& row);

/// As `example_of`, for measuring a model rather than asking it: where a text for a fill-mask model has no
/// mask, its middle word is masked.
Example probe_of(const Description& model, const io::Row& row);

/// Streams a file in batches of bounded size. A batch ends early when the next row may be long in coming,
/// or is malformed.
void for_each_batch(io::Reader& reader, FunctionRef<void(std::span<const io::Row>)> receive);

}  // namespace textlite::evaluate
