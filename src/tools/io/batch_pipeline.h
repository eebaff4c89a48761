#pragma once

#include <functional>
#include <vector>

#include "tools/io/batches.h"

namespace textlite::io {

/// Gives out a batch's answers.
using Delivery = std::function<void()>;
using PrepareBatch = FunctionRef<Delivery(std::vector<Row> rows, int thread)>;

/// For rows that take little longer to answer than to read and to print. Each thread reads a batch of its own
/// and prepares it. The deliveries run in the batches' order, one at a time, until the first exception.
void pipe_batches(Batches& batches, ThreadPool& threads, PrepareBatch prepare);

}  // namespace textlite::io
