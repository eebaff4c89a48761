#pragma once

#include <memory>

#include "device/base/thread_pool.h"
#include "device/ngrams/ngram_hash.h"
#include "tools/mediapipe/task_metadata.h"
#include "tools/train/coded_table.h"
#include "tools/train/corpus.h"
#include "tools/train/learning.h"
#include "tools/write/graph_builder.h"

namespace textlite::train {

/// The lengths of a model's n-grams. Each length is a group of features, with a table of its own.
struct NGramRange {
  int32_t shortest = 1;
  int32_t longest = 1;

  int32_t groups() const { return longest - shortest + 1; }
  bool operator==(const NGramRange&) const = default;
};

/// A group's ids run from 1 to `buckets`; 0 stands for nothing.
struct Group {
  int32_t buckets = 1;
  /// If not 0, only this many buckets get a row of their own, through an index, and the others share one.
  int32_t kept = 0;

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
  /// The number of ids in each group.
  int32_t count = 0;
  std::vector<uint32_t> storage;
  ngrams::NGramTokens tokens;
};

/// Turns text into ids in the same way twice: here, for training, and as operators in a file.
class Features {
 public:
  explicit Features(std::vector<Group> groups) : groups_(std::move(groups)) {}
  virtual ~Features() = default;

  const std::vector<Group>& groups() const { return groups_; }

  virtual void encode(std::string_view text, Encoded& encoded) const = 0;
  virtual void write_ids(const Encoded& encoded, int32_t group, int32_t* ids) const = 0;

  /// Adds the input, and returns [1, groups * width]: the sums of each group's rows, laid end to end and
  /// divided by the root of the number of ids.
  virtual TensorId add_to(GraphBuilder& graph, const std::vector<GroupTable>& tables) const = 0;
  virtual mediapipe::Input input() const = 0;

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

/// The features that some runtime can compute, fitted to one corpus.
class Target {
 public:
  virtual ~Target() = default;

  virtual std::shared_ptr<const Features> features(const TablePlan& plan) = 0;

  /// From short n-grams to long ones.
  std::vector<NGramRange> ranges;
  int usual_range = 1;
};

/// Hashed n-grams of lower-cased letters, by MediaPipe's custom operators.
std::unique_ptr<Target> character_target(const Corpus& corpus, ThreadPool& threads, Reporter& reporter);
/// Words from a regex vocabulary and hashed pairs of them, by builtin operators.
std::unique_ptr<Target> word_target(const Corpus& corpus, Reporter& reporter);

/// Shares the plan's bytes among groups with these numbers of different n-grams.
std::vector<Group> plan_groups(const TablePlan& plan, const std::vector<int64_t>& distinct);

/// The rows of these ids, as a group's index gives them.
TensorId add_index_lookup(GraphBuilder& graph, TensorId ids, const GroupTable& group);
/// The codes, then the codebook.
std::pair<TensorId, TensorId> add_table_constants(GraphBuilder& graph, const CodedTable& table,
                                                  int32_t group);

/// A trained n-gram classifier, as its file holds it.
struct NGramClassifier {
  std::shared_ptr<const Features> features;
  std::vector<GroupTable> tables;
  LinearLayer head;

  /// One of zeros, whose file is as large as a trained one's.
  static NGramClassifier blank(std::shared_ptr<const Features> features, int32_t width, int32_t block,
                               int32_t labels);

  /// Appends the rows and their logits.
  void predict(const std::vector<std::string>& texts, const Rows& rows, ThreadPool& threads,
               HeldOut& held_out) const;
};

/// The graph, with MediaPipe's metadata and the labels.
ModelFile model_file_of(const NGramClassifier& classifier, const Objective& objective,
                        mediapipe::AppDescription description = {});

}  // namespace textlite::train
