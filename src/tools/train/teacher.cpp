#include "tools/train/teacher.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "device/base/columns.h"
#include "device/base/error.h"
#include "tools/export/convert.h"
#include "tools/io/file_system.h"
#include "tools/io/labels.h"
#include "tools/io/source.h"
#include "tools/train/encoder.h"
#include "tools/train/mixed_rows.h"
#include "tools/train/validation.h"

namespace textlite::train {
namespace {

/// On a row that has a label of its own.
constexpr float kWeightOfTeacher = 0.5F;

Model load_teacher(const CheckpointSource& source, int threads, Reporter& reporter) {
  if (io::extension_of(source.name) == ".tflite" && !io::is_folder(source.name))
    return Model::load(source.name);
  const Checkpoint checkpoint(source, reporter);
  return in_context(checkpoint.name(), [&] {
    const ModelFile file = exporter::convert(checkpoint, {}, reporter).file;
    return Model(quantized_encoder(file, quantize::Mode::Int8Dynamic, {}, threads, reporter));
  });
}

/// To the scores at a temperature of 2, which show more of how the teacher ranks the unlikely labels.
void soften(std::span<float> scores, bool multi_label) {
  float total = 0;
  for (float& score : scores) {
    const float root = std::sqrt(std::clamp(score, 0.0F, 1.0F));
    total += score = multi_label ? root / (root + std::sqrt(1 - root * root)) : root;
  }
  for (float& score : scores) score /= multi_label || total == 0 ? 1 : total;
}

std::string listed_labels(std::span<const std::string> labels) {
  constexpr size_t kShown = 10;
  return io::join(io::at_most(kShown, labels), ", ") + (labels.size() > kShown ? ", …" : "");
}

void add_unlabelled(Corpus& corpus, const std::string& path, const io::ReadOptions& columns,
                    bool allows_pairs, Reporter& reporter) {
  const size_t labelled = corpus.texts.size();
  const bool has_pairs = !corpus.pairs.empty();
  const bool joins_columns = corpus.column_count() > 1;
  io::Needs needs{.pair = has_pairs                       ? io::Need::Required
                          : labelled == 0 && allows_pairs ? io::Need::IfPresent
                                                          : io::Need::No};
  if (joins_columns) needs.text_columns = corpus.columns.texts;
  io::Reader reader(path, needs, columns, &reporter);
  for (io::Row row; reader.next(row); row = {}) {
    reporter.poll();
    if (io::trim(row.text).empty()) continue;
    corpus.texts.push_back(std::move(row.text));
    if (row.pair) corpus.pairs.push_back(std::move(*row.pair));
  }
  if (!corpus.pairs.empty()) corpus.pairs.resize(corpus.texts.size());
  if (corpus.texts.size() == labelled)
    fail(ErrorCode::BadInput, "{} has no texts for the teacher to label", path);
}

}  // namespace

Teacher::Teacher(const CheckpointSource& source, int threads, Reporter& reporter)
    : name_(source.name), reporter_(reporter), session_(load_teacher(source, threads, reporter), threads) {
  const Description& model = session_.model().description();
  if (model.task() != Task::TextClassification || model.labels().size() < 2) {
    fail(ErrorCode::BadInput, "--teacher must sort texts into labels, and {} is for {}", name_,
         model.is_regression() ? "regression" : name_of(model.task()));
  }
}

Corpus Teacher::empty_corpus() const {
  const Description& model = session_.model().description();
  return {.names = {model.labels().begin(), model.labels().end()}, .multi_label = model.is_multi_label()};
}

std::vector<size_t> Teacher::match_labels(const Corpus& corpus) const {
  const std::span<const std::string> own = session_.model().description().labels();
  const std::vector<std::string> keys = io::transformed(own, io::label_key);
  // As in `eval`, the data may number the teacher's labels, unless those are numbers themselves.
  const bool takes_indexes =
      std::ranges::none_of(own, [](const auto& name) { return io::parse_number(name).has_value(); });
  std::vector<size_t> matches;
  for (const std::string& name : corpus.names) {
    size_t match = std::ranges::find(keys, io::label_key(name)) - keys.begin();
    if (const std::optional<int32_t> index = io::index_in(name); takes_indexes && index) match = *index;
    if (match < own.size()) matches.push_back(match);
  }
  // A teacher's own answer "none" may go unused.
  const bool may_lack_last = session_.model().description().manifest.ends_with_none && !corpus.has_none_rows;
  const size_t found = std::set(matches.begin(), matches.end()).size();
  if (found == corpus.names.size() && found + (may_lack_last ? 1 : 0) >= own.size()) return matches;
  fail(ErrorCode::BadInput,
       "the teacher {} has the labels {:.400}, and the data has {:.400}; rename the data's, or give another "
       "teacher",
       name_, listed_labels(own), listed_labels(corpus.names));
}

void Teacher::teach(Corpus& corpus, const std::vector<std::string>& unlabelled, io::ReadOptions columns,
                    bool allows_pairs) {
  const Description& model = session_.model().description();
  match_labels(corpus);  // before the texts are read
  if (model.is_multi_label() != corpus.multi_label) {
    fail(ErrorCode::BadInput, "the teacher {} gives a text {}, and the data does not; give another teacher",
         name_, corpus.multi_label ? "exactly one label" : "any number of labels");
  }
  corpus.first_taught_row = corpus.texts.size();
  columns.label_column.clear();
  for (const std::string& path : unlabelled) {
    if (!path.empty()) add_unlabelled(corpus, path, columns, allows_pairs, reporter_);
  }
  label_rows(corpus, 0);
}

void Teacher::teach_words(Corpus& corpus, uint64_t seed) {
  add_mixed_rows(corpus, seed, reporter_);
  label_rows(corpus, corpus.given_rows());
}

void Teacher::label_rows(Corpus& corpus, size_t first) {
  const Description& model = session_.model().description();
  const std::vector<size_t> matches = match_labels(corpus);
  std::vector<Example> examples;
  for (size_t row = first; row < corpus.texts.size(); ++row) {
    Example& example = examples.emplace_back(Example{.text = corpus.texts[row]});
    if (!corpus.pairs.empty()) example.pair = corpus.pairs[row];
    if (model.manifest.text_columns.size() < 2) std::ranges::replace(example.text, kColumnSeparator, ' ');
  }
  corpus.labels.resize(corpus.texts.size());
  session_.predict_each(examples, {}, [&](size_t index, Prediction&& prediction) {
    const size_t row = first + index;
    std::vector<float> scores =
        io::transformed(matches, [&](size_t label) { return prediction.scores.at(label); });
    if (!std::isfinite(std::accumulate(scores.begin(), scores.end(), 0.0F)))
      fail(ErrorCode::BadInput, "the teacher {} gives no scores for '{:.40}'; give another", name_,
           corpus.texts[row]);
    soften(scores, corpus.multi_label);
    std::vector<int32_t>& labels = corpus.labels[row];
    if (row < corpus.first_taught_row) {
      for (float& score : scores) score *= kWeightOfTeacher;
      for (const int32_t label : labels) scores[label] += 1 - kWeightOfTeacher;
    } else {
      labels = chosen_labels(scores, corpus.multi_label);
    }
    corpus.soft_labels.insert(corpus.soft_labels.end(), scores.begin(), scores.end());
    reporter_.progress(first == 0 ? "Asking the teacher" : "Asking the teacher about words", index + 1,
                       examples.size());
  });
}

}  // namespace textlite::train
