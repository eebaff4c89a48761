#pragma once

#include "device/tasks/session.h"
#include "tools/checkpoint/checkpoint.h"
#include "tools/train/corpus.h"

namespace textlite::train {

/// A classifier whose scores a smaller model learns from.
class Teacher {
 public:
  /// A .tflite file, or a checkpoint, which runs in int8-dynamic. Throws unless it sorts texts into labels.
  Teacher(const CheckpointSource& source, int threads, Reporter& reporter);

  /// With the teacher's labels, and no rows yet.
  Corpus empty_corpus() const;

  /// Gives the corpus `soft_labels`, and adds the texts of the files in `unlabelled` as further rows.
  /// Throws, naming them, if the teacher has other labels than the corpus.
  void teach(Corpus& corpus, const std::vector<std::string>& unlabelled, io::ReadOptions columns,
             bool allows_pairs);

  /// After `teach`: adds rows of mixed words, with the teacher's labels.
  void teach_words(Corpus& corpus, uint64_t seed);

 private:
  void label_rows(Corpus& corpus, size_t first);
  /// For each of the corpus's labels, the teacher's.
  std::vector<size_t> match_labels(const Corpus& corpus) const;

  std::string name_;
  Reporter& reporter_;
  Session session_;
};

}  // namespace textlite::train
