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
  void declare_texts(Flags& flags, const char* help = "The texts");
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
  void flush();

  /// Puts the row's id, if it has one, first in the object.
  static void print_json(const io::Row& row, std::string json);
  /// Of several texts, a table has only the labels that the model chose, unless `has_runners_up`.
  void add_prediction(const Description& model, const io::Row& row, const Prediction& prediction,
                      bool has_runners_up);

  io::TextSource source_;
  Table table_;

 private:
  uint64_t truncated_ = 0;
};

}  // namespace textlite::cli
