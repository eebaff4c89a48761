#pragma once

#include <span>
#include <string>

#include "cli/command_line.h"
#include "cli/output.h"
#include "device/tasks/description.h"
#include "device/tasks/prediction.h"
#include "tools/io/batches.h"

namespace textlite::cli {

/// A command that prints one answer for each text: a line of JSON, or rows of a table.
class TextCommand : public Command {
 protected:
  /// TEXT, `--text-file`, `--input` and its columns. Declare any positional argument before TEXT first.
  void declare_texts(Flags& flags, const char* help = "The texts", const char* name = "TEXT");
  /// Throws ErrorCode::Usage unless the texts come from just one place, or if a TEXT is a file's name.
  void check_texts() const;
  /// Throws ErrorCode::Usage if the text is a file's name, which was meant for `flag`.
  static void refuse_file_as_text(const std::string& text, const char* flag);
  bool has_several() const {
    return !source_.input.empty() || source_.texts.size() + source_.text_files.size() > 1;
  }

  /// Shows what `answer` added after each batch, and before the error of a bad input.
  void answer_batches(const io::Needs& needs, Reporter& reporter,
                      FunctionRef<void(std::span<io::Row>)> answer);
  /// Adds and shows the predictions of a model so quick that threads must share the reading and printing too.
  /// With `has_spans`, the entities are the text's parts by language.
  void predict_on_all_threads(const Description& model, const PredictOptions& options, bool has_spans,
                              ThreadPool& threads, Reporter& reporter,
                              FunctionRef<Prediction(const io::Row&, int thread)> predict);
  void flush();

  /// Puts the row's id, if it has one, first in the object.
  static std::string with_id(const io::Row& row, std::string json);
  static void print_json(const io::Row& row, std::string json) { print_line(with_id(row, std::move(json))); }
  /// Of several texts, a table has only the labels that the model chose, unless the options ask for more.
  void add_prediction(const Description& model, const io::Row& row, const Prediction& prediction,
                      const PredictOptions& options);

  io::TextSource source_;
  Table table_;
  uint64_t truncated_ = 0;

 private:
  /// Runs `answer`, which reads the texts, and then warns of those that were cut.
  void answer_texts(Reporter& reporter, FunctionRef<void()> answer);
};

}  // namespace textlite::cli
