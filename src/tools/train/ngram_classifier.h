#pragma once

#include <memory>

#include "device/base/thread_pool.h"
#include "tools/mediapipe/task_metadata.h"
#include "tools/train/answers.h"
#include "tools/train/coded_table.h"
#include "tools/write/graph_builder.h"

namespace textlite::train {

/// The lengths of a model's n-grams. Each length is a group of features, with a table of its own.
struct NGramRange {
  int32_t shortest = 1;
  int32_t longest = 1;
  /// They start only at the space before a word, and end with that word. There are just these two lengths.
  bool of_words = false;

  int32_t groups() const { return of_words ? std::min(longest - shortest + 1, 2) : longest - shortest + 1; }
  int32_t length(int32_t group) const { return of_words && group > 0 ? longest : shortest + group; }
  bool operator==(const NGramRange&) const = default;
};

/// A group's ids run from 1 to `buckets`; 0 stands for nothing.
struct Group {
  int32_t buckets = 1;
  /// If not 0, only this many buckets get a row of their own, through an index, and the others share one.
  int32_t kept = 0;
  /// The text column that it reads.
  int32_t column = 0;

  int32_t rows() const { return kept > 0 ? kept + 2 : buckets + 1; }
  bool operator==(const Group&) const = default;
};

/// A group's part of a trained model.
struct GroupTable {
  /// Each id's row. Empty where the id is the row.
  std::vector<int16_t> index;
  CodedTable table;
};

/// A text that is ready for hashing. Reuse one, and nothing is allocated.
struct Encoded {
  struct Column {
    /// In `codes`.
    int32_t first = 0;
    /// The number of ids in each of its groups.
    int32_t count = 0;
  };
  std::vector<Column> columns;
  bool is_cut = false;

  std::vector<int32_t> characters;
  std::vector<uint16_t> codes;
};

/// Turns text into ids in the same way twice: here, for training, and as operators in a file.
class Features {
 public:
  explicit Features(std::vector<Group> groups) : groups_(std::move(groups)) {}
  virtual ~Features() = default;

  const std::vector<Group>& groups() const { return groups_; }

  virtual void encode(std::string_view text, Encoded& encoded) const = 0;
  virtual void write_ids(const Encoded& encoded, int32_t group, int32_t* ids) const = 0;
  int32_t count(const Encoded& encoded, int32_t group) const {
    return encoded.columns[groups_[group].column].count;
  }
  /// Sets `ids` to the group's, and returns them.
  const std::vector<int32_t>& ids_of(const Encoded& encoded, int32_t group, std::vector<int32_t>& ids) const;

  /// Adds the graph's inputs, and returns what `add_to` takes.
  virtual TensorId add_input(GraphBuilder& graph) const = 0;
  /// Returns [1, groups * width]: the sums of each group's rows, laid end to end and divided by the root of
  /// their number.
  virtual TensorId add_to(GraphBuilder& graph, TensorId input,
                          const std::vector<GroupTable>& tables) const = 0;
  /// Says how a text becomes the input.
  virtual void describe(mediapipe::AppDescription& description, Manifest& manifest) const = 0;

 private:
  std::vector<Group> groups_;
};

struct TablePlan {
  NGramRange ngrams;
  /// For all tables, with their indexes and any vocabulary.
  int64_t bytes = 0;
  int32_t row_bytes = 1;
  /// Leave out the rows of rare n-grams.
  bool pruned = false;
  /// Of the rows that would keep collisions rare.
  double share = 1;
};

/// The most characters that a model reads of a text, marks at the ends included.
int32_t length_limit_for(const Corpus& corpus);

inline constexpr int32_t kBucketsToCount = 1 << 22;
/// The different n-grams of each group, judged by how many of its buckets they leave empty.
std::vector<int64_t> estimate_distinct(const Features& features, const Corpus& corpus);

/// Shares the plan's bytes among groups with these numbers of different n-grams.
std::vector<Group> plan_groups(const TablePlan& plan, const std::vector<int64_t>& distinct);

/// From n-grams to logits, twice: here, and as operators in a file.
class NGramModel {
 public:
  explicit NGramModel(std::shared_ptr<const Features> used) : features(std::move(used)) {}
  virtual ~NGramModel() = default;

  virtual int32_t outputs() const = 0;
  virtual void write_logits(const std::vector<std::string>& texts, std::span<const uint32_t> rows,
                            float* logits) const = 0;
  virtual TensorId add_logits(GraphBuilder& graph, TensorId input) const = 0;
  virtual void rescale(const TemperatureScaling& calibration) = 0;

  /// Appends the rows and their logits.
  void predict(const std::vector<std::string>& texts, const Rows& rows, ThreadPool& threads,
               HeldOut& held_out) const;

  std::shared_ptr<const Features> features;
};

/// Embedding tables and a linear layer, as a file holds them.
class NGramClassifier final : public NGramModel {
 public:
  using NGramModel::NGramModel;

  /// One of zeros, whose file is as large as a trained one's.
  static NGramClassifier blank(std::shared_ptr<const Features> features, int32_t width, int32_t block,
                               int32_t labels);

  int32_t outputs() const override { return head.outputs; }
  void write_logits(const std::vector<std::string>& texts, std::span<const uint32_t> rows,
                    float* logits) const override;
  TensorId add_logits(GraphBuilder& graph, TensorId input) const override {
    return head.add_to(graph, features->add_to(graph, input, tables));
  }
  void rescale(const TemperatureScaling& calibration) override { calibration.apply(head); }

  std::vector<GroupTable> tables;
  LinearLayer head;
};

class Coverage;

/// What a file holds beside the model.
struct FileParts {
  const Answers& answers;
  /// Where there is a none label.
  const Coverage* coverage = nullptr;
  mediapipe::AppDescription description;
};

/// The graph, with MediaPipe's metadata and the labels.
ModelFile model_file_of(const NGramModel& model, const FileParts& parts);

}  // namespace textlite::train
