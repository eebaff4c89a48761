#pragma once

#include <exception>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "device/base/error.h"
#include "device/base/function_ref.h"
#include "device/base/thread_pool.h"
#include "tools/io/reader.h"

/// From a command's texts to one answer for each, in order: rows come in batches, and threads share a batch.
namespace textlite::io {

/// The texts of a command. One of the three is given.
struct TextSource {
  std::vector<std::string> texts;
  /// Each is one whole text.
  std::vector<std::string> text_files;
  /// A data file.
  std::string input;
  ReadOptions columns;
};

/// Throws for a text that is not UTF-8.
void check_typed_text(const std::string& text);

/// Streams the rows in batches of bounded size. A batch ends early when the next row may be long in coming,
/// or is malformed; the next call then throws.
class Batches {
 public:
  /// Borrows its arguments.
  Batches(const TextSource& source, const Needs& needs, Reporter& reporter);

  /// Empty after the last.
  std::vector<Row> next();
  bool would_wait() const { return would_wait_; }

 private:
  bool read(Row& row);

  const TextSource& source_;
  const Needs& needs_;
  Reporter& reporter_;
  std::optional<Reader> reader_;
  size_t named_rows_ = 0;
  bool has_warned_ = false;
  bool would_wait_ = false;
  bool is_done_ = false;
  std::exception_ptr error_;
};

void for_each_batch(const TextSource& source, const Needs& needs, Reporter& reporter,
                    FunctionRef<void(std::span<Row>)> receive);

/// Runs `action`, and opens the message of an Error with the row's place, if it has one.
template <typename Action>
decltype(auto) in_place_of(const Row& row, Action&& action) {
  return row.place.empty() ? action() : in_context(row.place, action);
}

/// Calls `answer(row, thread)` on the pool's threads, and then `receive(row, answer)` in order. The rows
/// before a bad one are still answered.
template <typename Ask, typename Receive>
void answer_in_order(std::span<const Row> rows, ThreadPool& threads, Reporter& reporter, const Ask& answer,
                     const Receive& receive) {
  std::vector<std::invoke_result_t<Ask, const Row&, int>> answers(rows.size());
  std::vector<std::exception_ptr> errors(rows.size());
  threads.for_each(std::ssize(rows), [&](int64_t row, int thread) {
    try {
      answers[row] = in_place_of(rows[row], [&] { return answer(rows[row], thread); });
    } catch (const Error&) {
      errors[row] = std::current_exception();
    }
    reporter.poll();
  });
  for (size_t row = 0; row < rows.size(); ++row) {
    if (errors[row]) std::rethrow_exception(errors[row]);
    receive(rows[row], std::move(answers[row]));
  }
}

}  // namespace textlite::io
