#include "tools/train/tuned_tasks.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "device/base/error.h"
#include "device/tasks/session.h"
#include "device/tasks/tags.h"
#include "tools/mediapipe/support.h"
#include "tools/train/encoder_graph.h"

namespace textlite::train {
namespace {

/// A part of a row that goes through the encoder at once. Only a long tagged text has several.
struct RowWindow {
  uint32_t row;
  size_t index;
};

struct TunedTask {
  tune::Loss loss;
  /// The row as `eval` would read it.
  std::function<io::Row(uint32_t row)> row;
  std::function<std::vector<tune::OutputTarget>(uint32_t row, const Feed& feed)> targets;
  /// From the logits to the file's output. Empty if they are that.
  std::function<void(GraphBuilder&, TensorId)> add_output;
};

Example example_of(const Corpus& corpus, uint32_t row) {
  return {.text = corpus.texts[row],
          .pair = corpus.pairs.empty() ? std::nullopt : std::optional(corpus.pairs[row])};
}

Encoder open_float_encoder(const EncoderOptions& options, Reporter& reporter) {
  Encoder encoder = open_encoder(options, reporter);
  if (encoder.is_quantized()) {
    fail(ErrorCode::BadInput,
         "{} is quantized, and this task tunes its encoder; give the checkpoint or a float32 file",
         options.encoder.name);
  }
  return encoder;
}

/// Measured as `eval` does.
Report measure_model(const ModelFile& file, const TunedTask& task, const Rows& rows,
                     const FitContext& context) {
  if (rows.empty()) return {};
  Session session(Model(file), context.threads.threads());
  const std::vector<Prediction> predictions = session.predict_all(
      io::transformed(rows, [&](uint32_t row) { return example_of(context.objective.corpus(), row); }));
  const std::vector<io::Row> expected = io::transformed(rows, task.row);
  const auto differs = [&](const io::Row& row) { return row.labels != expected[0].labels; };
  if (task.loss == tune::Loss::SquaredError && std::ranges::none_of(expected, differs)) return {};
  Report report{evaluate::score(session.model().description(), expected, predictions)};
  std::erase_if(report.labels, [](const evaluate::LabelScore& label) { return label.expected == 0; });
  std::ranges::stable_sort(report.labels, {}, &evaluate::LabelScore::f1);
  return report;
}

/// A pair is one text to the fold, and a score is no label.
Fold fold_for_task(const Corpus& corpus, const FitContext& context) {
  Corpus plain = corpus;
  for (size_t row = 0; row < plain.pairs.size(); ++row) plain.texts[row] += " \t " + plain.pairs[row];
  if (plain.has_scores) std::ranges::fill(plain.labels, std::vector<int32_t>());
  return make_tuning_fold(plain, context.seed, context.reporter);
}

/// `encoder` has its head, and the task's manifest.
Trained tune_for_task(Encoder encoder, const TunedTask& task, const EncoderOptions& options,
                      const TuningOptions& tuning, const FitContext& context) {
  constexpr int64_t kBytesAfterLogits = 2048;
  const Corpus& corpus = context.objective.corpus();
  encoder.file.graphs[0].outputs.resize(1);
  encoder.manifest.similarity = Similarity::Cosine;
  write_manifest(encoder.manifest, encoder.file);
  Fold fold = fold_for_task(corpus, context);
  if (fold.training.empty()) fold = {corpus.all_rows(), {}};
  const bool tunes_again = leaves_out_much(fold, corpus);
  const EncoderSize size =
      shrink_encoder(encoder, options, texts_of(corpus, tunes_again ? corpus.all_rows() : fold.training),
                     kBytesAfterLogits, context.reporter);

  const Preprocessor preprocessor(encoder.file);
  std::vector<RowWindow> windows;
  std::vector<uint32_t> first_windows;
  int64_t cut = 0;
  for (const uint32_t row : corpus.all_rows()) {
    context.reporter.poll();
    first_windows.push_back(static_cast<uint32_t>(windows.size()));
    const std::vector<Feed> feeds = preprocessor.feeds(example_of(corpus, row));
    for (size_t index = 0; index < feeds.size(); ++index) windows.push_back({row, index});
    cut += feeds.size() == 1 && feeds[0].truncated ? 1 : 0;
  }
  first_windows.push_back(static_cast<uint32_t>(windows.size()));
  if (cut > 0)
    context.reporter.note(
        fmt::format("The encoder reads only the start of a long text; {} of these were cut.", cut));
  const auto windows_of = [&](const Rows& rows) {
    std::vector<uint32_t> own;
    for (const uint32_t row : rows) {
      for (uint32_t window = first_windows[row]; window < first_windows[row + 1]; ++window)
        own.push_back(window);
    }
    return own;
  };

  tune::TuningData data{
      .loss = task.loss, .training = windows_of(fold.training), .held_out = windows_of(fold.held_out)};
  // Samples are asked for all over the corpus, so a long text keeps its windows.
  std::map<uint32_t, std::vector<Feed>> long_texts;
  data.sample = [&](uint32_t index) {
    const RowWindow window = windows[index];
    const auto known = long_texts.find(window.row);
    std::vector<Feed> feeds;
    if (known == long_texts.end()) feeds = preprocessor.feeds(example_of(corpus, window.row));
    const Feed feed = (known == long_texts.end() ? feeds : known->second)[window.index];
    if (feeds.size() > 1) long_texts[window.row] = std::move(feeds);
    return tune::TrainingSample{feed.tensors, task.targets(window.row, feed)};
  };
  EncoderTuner tuner(encoder.file.graphs[0], std::move(data), false, {options, tuning, size, context});
  const auto finished = [&](const Graph& tuned) {
    ModelFile file = tuner.quantized(encoder.file, tuned);
    if (task.add_output) append_to_output(task.add_output, file);
    // MediaPipe would feed a model of pairs one text.
    if (corpus.pairs.empty() || options.for_mediapipe) mediapipe::add_support(file, options.for_mediapipe);
    return file;
  };

  Trained trained{.model = finished(tuner.tune())};
  trained.report = measure_model(trained.model, task, fold.held_out, context);
  if (tunes_again) trained.model = finished(tuner.tune_again(windows_of(corpus.all_rows())));
  TuningSummary summary = tuner.summary();
  summary.tuned_value = trained.report.value;
  trained.tuning = summary;
  return trained;
}

/// The row's tags in BIO, whatever their scheme. `spellings` has all that the corpus uses, in order.
std::vector<std::string> bio_tags(const io::Row& row, const std::vector<std::string>& spellings,
                                  const std::vector<EntityTag>& meanings) {
  const std::vector<EntityTag> tags = io::transformed(row.tags, [&](const std::string& tag) {
    return meanings[std::ranges::lower_bound(spellings, tag) - spellings.begin()];
  });
  std::vector<std::string> bio(tags.size(), "O");
  for (const TagGroup& entity : group_tags(tags)) {
    for (size_t word = entity.first; word < entity.end; ++word)
      bio[word] = fmt::format("{}-{}", word == entity.first ? 'B' : 'I', entity.type);
  }
  return bio;
}

/// A word's first token has its tag, and the others go on with it. Tokens of the template have none.
std::vector<tune::OutputTarget> tag_targets(const io::Row& row, const Encoding& encoding,
                                            const std::vector<std::string>& names) {
  std::vector<tune::OutputTarget> targets;
  size_t word = 0;
  size_t begin = 0;
  size_t end = 0;
  for (size_t token = 0; token < encoding.size(); ++token) {
    const TextSpan span = encoding.offsets[token];
    if (encoding.sequence_ids[token] == Encoding::kNone) continue;
    for (; word < row.words.size() && end <= span.begin; ++word) {
      begin = row.text.find(row.words[word], end);
      end = begin + row.words[word].size();
    }
    if (word == 0 || span.end <= begin || span.begin >= end) continue;
    std::string tag = row.tags[word - 1];
    if (span.begin > begin && tag[0] == 'B') tag[0] = 'I';
    targets.push_back(
        {static_cast<int32_t>(token * names.size() + (std::ranges::find(names, tag) - names.begin()))});
  }
  return targets;
}

}  // namespace

TaggedCorpus read_tagged_corpus(const std::string& path, const io::ReadOptions& options, Reporter& reporter) {
  constexpr size_t kMaxTags = 1000;
  TaggedCorpus tagged;
  io::Reader reader(path, {.input = io::Input::Words, .labels = io::Need::Required}, options, &reporter);
  std::set<std::string> written;
  for (io::Row row; reader.next(row); row = {}) {
    reporter.poll();
    written.insert(row.tags.begin(), row.tags.end());
    tagged.corpus.texts.push_back(row.text);
    tagged.rows.push_back(std::move(row));
  }
  const std::vector<std::string> spellings(written.begin(), written.end());
  if (spellings.size() > kMaxTags) {
    fail(ErrorCode::TooLarge, "{} has {} different tags, and the limit is {}; check --label-column", path,
         spellings.size(), kMaxTags);
  }
  if (std::ranges::all_of(spellings, [](const std::string& tag) { return io::index_in(tag).has_value(); })) {
    fail(ErrorCode::BadInput,
         "the tags of {} are numbers, which do not say where an entity starts; write their names, such as "
         "B-PER",
         path);
  }
  const std::vector<EntityTag> meanings = parse_tags(spellings);
  std::set<std::string_view> types;
  for (const EntityTag& tag : meanings) types.insert(tag.type);
  types.erase("");
  if (types.empty()) fail(ErrorCode::BadInput, "{} marks no entity; add some, or check --label-column", path);

  Corpus& corpus = tagged.corpus;
  corpus.names = {"O"};
  for (const std::string_view type : types)
    corpus.names.insert(corpus.names.end(), {fmt::format("B-{}", type), fmt::format("I-{}", type)});
  for (io::Row& row : tagged.rows) row.tags = bio_tags(row, spellings, meanings);
  corpus.labels.resize(corpus.texts.size());
  corpus.skipped_rows = reader.skipped_rows();
  return tagged;
}

Trained train_tagger(const TaggedCorpus& tagged, const EncoderOptions& options, const TuningOptions& tuning,
                     const FitContext& context) {
  const std::vector<std::string>& names = tagged.corpus.names;
  Encoder encoder = open_float_encoder(options, context.reporter);
  append_tagging_head(tagged.corpus.label_count(), encoder.file);
  encoder.manifest.task = Task::TokenClassification;
  encoder.manifest.labels = names;
  const TunedTask task{tune::Loss::Softmax, [&](uint32_t row) { return tagged.rows[row]; },
                       [&](uint32_t row, const Feed& feed) {
                         return tag_targets(tagged.rows[row], feed.encodings.at(0), names);
                       }};
  return tune_for_task(std::move(encoder), task, options, tuning, context);
}

Trained train_scorer(const EncoderOptions& options, const TuningOptions& tuning, const FitContext& context) {
  const Corpus& corpus = context.objective.corpus();
  Encoder encoder = open_float_encoder(options, context.reporter);
  Manifest& manifest = encoder.manifest;
  Answers(corpus).describe(manifest);
  manifest.composes_text = true;
  TunedTask task{.loss = corpus.multi_label ? tune::Loss::Sigmoid : tune::Loss::Softmax};
  task.row = [&](uint32_t row) {
    return io::Row{
        .labels = io::transformed(corpus.labels[row], [&](int32_t label) { return corpus.names[label]; }),
        .is_labelled = true};
  };
  if (!corpus.has_scores) {
    append_tuning_head(context.objective.starting_bias(), encoder.file);
    task.targets = [&](uint32_t row, const Feed&) { return targets_of(corpus, row); };
    task.add_output = [&](GraphBuilder& graph, TensorId logits) {
      Answers(corpus).add_output(graph, logits, {});
    };
    return tune_for_task(std::move(encoder), task, options, tuning, context);
  }

  // The head learns scores with a mean of 0 and a deviation of 1.
  const std::vector<double> scores = io::transformed(corpus.labels, [&](const auto& labels) {
    return io::parse_number(corpus.names[labels[0]]).value_or(0);
  });
  const auto count = static_cast<double>(scores.size());
  const double mean = std::accumulate(scores.begin(), scores.end(), 0.0) / count;
  double variance = 0;
  for (const double score : scores) variance += (score - mean) * (score - mean) / count;
  const double deviation = std::sqrt(variance);
  append_tuning_head({0}, encoder.file);
  manifest.labels = {corpus.pairs.empty() ? "value" : "score"};
  manifest.score_function = ScoreFunction::Identity;
  task.loss = tune::Loss::SquaredError;
  task.targets = [&](uint32_t row, const Feed&) {
    return std::vector<tune::OutputTarget>{{0, static_cast<float>((scores[row] - mean) / deviation)}};
  };
  task.add_output = [&](GraphBuilder& graph, TensorId logits) {
    const TensorId spread = graph.mul(logits, graph.scalar(static_cast<float>(deviation)));
    graph.output("probability", graph.add(spread, graph.scalar(static_cast<float>(mean))));
  };
  return tune_for_task(std::move(encoder), task, options, tuning, context);
}

}  // namespace textlite::train
