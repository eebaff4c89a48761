#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "device/base/reporter.h"
#include "tools/io/lines.h"
#include "tools/io/text.h"

namespace textlite::io {

/// What the user said about a data file. A column is a name or a number from 1; empty means "find it".
struct ReadOptions {
  std::vector<std::string> text_columns;  // also the question, or the path of the image
  std::string pair_column;                // also the context of a question
  std::string label_column;
  std::string label_separator;  // splits a cell into several labels
  bool no_header = false;
  std::string encoding;  // an iconv name; empty means UTF-8
  std::string id_column;
  std::string title_column;
  /// Data that is in no file, such as a DataFrame, as JSON: by the name that is given in place of its path.
  std::map<std::string, std::shared_ptr<const std::string>> in_memory;

  /// Null for a path.
  const std::string* content_of(const std::string& name) const;
};

/// What the model reads, and so which fields of a Row are filled.
enum class Input {
  Text,      // text, and pair; labels
  Words,     // text; from tagged data also words and tags, and then text is the words joined by spaces
  Question,  // text is the question and pair its context; answers
  Choices,   // text and choices; labels
  Image,     // image_path; labels
  Document,  // text, and any id and title
  Query,     // text; labels are the ids of the relevant documents, as they were written
};

enum class Need { No, IfPresent, Required };

/// What a reader made of a table's columns, or of JSON's keys.
struct ColumnNames {
  /// Without a header, several go by their numbers, and one by no name.
  std::vector<std::string> texts;
  std::vector<std::string> unused;
};

/// What the caller wants from each row.
struct Needs {
  Input input = Input::Text;
  Need pair = Need::No;  // for Input::Text
  /// The labels, tags or answers. Where they are required, a row that has none, or no text, is skipped and
  /// counted. Otherwise every input is delivered, empty ones too.
  Need labels = Need::No;
  /// The model's own, which must outlive the reader. They tell a label named "NA" from a missing one, and
  /// whether to read a table's `label` or its `label_text`.
  std::span<const std::string> known_labels;
  /// For training, which has no labels yet. It gets "NA" and "nan", to judge them among the others.
  bool defines_labels = false;
  /// The columns that the model was trained on, which must outlive the reader. Of several, each must be
  /// there.
  std::span<const std::string> text_columns;
  /// If not null, it is filled by the time of the first row.
  ColumnNames* found_columns = nullptr;
};

/// One input. All text is valid UTF-8. Several text columns are joined: by `kColumnSeparator` for training
/// and for a model that was trained on them, and else by a space.
struct Row {
  std::string place;  // for messages: "train.csv, line 12"
  std::string text;
  std::optional<std::string> pair;
  std::vector<std::string> labels;  // cleaned: names, indexes or a score
  std::vector<std::string> choices;
  std::vector<std::string> words;
  std::vector<std::string> tags;     // one for each word
  std::vector<std::string> answers;  // every accepted answer; none for an unanswerable question
  std::string image_path;            // ready to open
  bool is_labelled = false;          // also true for an explicitly empty list of labels or answers
  bool is_missing = false;           // the text's cell is empty or null, so the answer is empty too
  std::optional<std::string> id;     // from `id_column`
  bool has_numeric_id = false;       // as JSON can
  std::string title;
};

struct Request {
  std::string path;
  Needs needs;
  ReadOptions options;
  Reporter& reporter;

  bool needs_labels() const { return needs.labels == Need::Required; }
};

/// Fills an empty row with the next of one format, or returns false at the end.
using Source = std::function<bool(Row&)>;

/// Streams the rows of a data file in any format that docs/data-files.md lists.
class Reader {
 public:
  /// `path` is a file, a folder, or "-" for standard input. `reporter` hears what was assumed and skipped.
  Reader(const std::string& path, const Needs& needs, const ReadOptions& options = {},
         Reporter* reporter = nullptr);
  Reader(Reader&&) = delete;

  /// Fills `row`, or returns false at the end. Throws for a malformed row, and, where labels are required, at
  /// the end of a file that had no usable row.
  bool next(Row& row);

  /// True if `next` may have to wait for a pipe or a terminal: the moment to answer the rows read so far.
  bool would_wait() { return lines_ && lines_->would_wait(); }

  uint64_t skipped_rows() const { return skipped_; }

  /// A warning that counts the skipped rows and names the first, or "" if there were none.
  std::string skipped_message() const;

 private:
  Reporter silent_;
  Request request_;
  std::optional<Lines> lines_;
  Source source_;
  uint64_t delivered_ = 0;
  uint64_t skipped_ = 0;
  std::string first_skipped_;
};

}  // namespace textlite::io
