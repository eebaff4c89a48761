#include "device/tasks/session.h"

#include <algorithm>
#include <exception>
#include <utility>

#include "device/base/error.h"
#include "device/tasks/decode/decoder.h"
#include "device/tasks/static_embedder.h"
#include "device/tasks/text_spans.h"
#include "device/tflite/reader.h"

namespace textlite {
namespace {

/// Enough to keep the matrix kernels full, and few enough that the feeds take little memory.
constexpr size_t kExamplesAtOnce = 128;

/// A line of up to this many bytes, some 70 English words, is tagged in one piece.
constexpr size_t kShortTextBytes = 400;

/// One run of the graph. A fixed batch carries a feed in each row.
struct PlannedRun {
  std::vector<const Feed*> feeds;
  std::vector<TensorView> inputs;
};

bool can_join(const PlannedRun& run, const Feed& feed) {
  return std::ssize(run.feeds) < run.feeds[0]->batch && feed.batch == run.feeds[0]->batch &&
         feed.tensors[0].shape == run.inputs[0].shape;
}

std::vector<PlannedRun> plan_runs(std::span<std::vector<Feed>> feeds_of_examples, bool share_batches) {
  std::vector<PlannedRun> runs;
  runs.reserve(feeds_of_examples.size());
  Feed* carrier = nullptr;
  for (std::vector<Feed>& feeds : feeds_of_examples) {
    for (Feed& feed : feeds) {
      if (!share_batches || carrier == nullptr || !can_join(runs.back(), feed)) {
        carrier = &feed;
        runs.push_back({{&feed}, views_of(feed.tensors)});
        continue;
      }
      for (size_t input = 0; input < feed.tensors.size(); ++input) {
        const std::vector<uint8_t>& source = feed.tensors[input].bytes;
        const size_t row_bytes = source.size() / feed.batch;
        std::copy_n(source.data(), row_bytes,
                    &carrier->tensors[input].bytes[runs.back().feeds.size() * row_bytes]);
      }
      runs.back().feeds.push_back(&feed);
    }
  }
  return runs;
}

std::vector<TensorView> row_of_batch(TensorViews outputs, size_t row, int32_t batch) {
  std::vector<TensorView> views(outputs.begin(), outputs.end());
  if (batch == 1) return views;
  for (TensorView& view : views) {
    if (view.shape.rank() == 0 || view.shape[0] != batch || view.type == DType::String) {
      fail(ErrorCode::Unsupported,
           "the model takes {} inputs at a time, but its output of shape {} has no row for each", batch,
           view.shape.to_string());
    }
    view.shape[0] = 1;
    view.bytes /= batch;
    view.data = static_cast<const uint8_t*>(view.data) + row * view.bytes;
  }
  return views;
}

/// Adds the tags of a sentence that starts at `offset` in the unwrapped text to those of the original.
void append_tags(Prediction&& sentence, uint32_t offset, const std::vector<LineJoin>& joins,
                 Prediction& whole) {
  const auto append = [&](auto& items, auto& all) {
    for (auto& item : items) {
      item.span = before_unwrapping({item.span.begin + offset, item.span.end + offset}, joins);
      all.push_back(std::move(item));
    }
  };
  append(sentence.entities, whole.entities);
  append(sentence.tokens, whole.tokens);
  whole.outputs = std::move(sentence.outputs);  // of an example that came as tensors
  whole.truncated |= sentence.truncated;
}

/// Zero-shot scores need an NLI model's logits, which its softmax would hide.
std::shared_ptr<const Plan> plan_of(const ModelFile& file, const Description& model, PlanOptions options) {
  const Graph& graph = file.graphs[model.graph];
  if (!model.inference || model.inference->logits == graph.outputs[model.heads[0].output])
    return std::make_shared<const Plan>(graph, options);
  Graph with_logits = graph;
  with_logits.outputs.push_back(model.inference->logits);
  return std::make_shared<const Plan>(with_logits, options);
}

}  // namespace

void Session::fail_at(const Example& example, const Error& error) {
  fail(error.code(), "{}{}{}", example.place, example.place.empty() ? "" : ": ", error.what());
}

Model::Model(ModelFile file, const ModelOptions& options, PlanOptions plan_options)
    : file_(std::make_shared<const ModelFile>(std::move(file))),
      preprocessor_(*file_, options),
      plan_(plan_of(*file_, description(), plan_options)) {
  if (allows_fusion(plan_options)) static_embedder_ = StaticEmbedder::find(plan_->graph(), preprocessor_);
}

Model Model::from_bytes(const Bytes& bytes, const ModelOptions& options) {
  return Model(read_tflite(bytes), options);
}

Model Model::load(const std::string& path, const ModelOptions& options) {
  ModelFile file = read_tflite_file(path);
  return in_context(path, [&] { return Model(std::move(file), options); });
}

Session::Session(Model model, int threads)
    : model_(std::move(model)), threads_(threads), executor_(model_.plan(), threads_) {}

Prediction Session::predict(const Example& example, const PredictOptions& options) {
  return std::move(predict_all({&example, 1}, options)[0]);
}

std::vector<Prediction> Session::predict_all(std::span<const Example> examples,
                                             const PredictOptions& options) {
  std::vector<Prediction> predictions;
  predictions.reserve(examples.size());
  predict_each(examples, options,
               [&](size_t, Prediction&& prediction) { predictions.push_back(std::move(prediction)); });
  return predictions;
}

void Session::predict_each(std::span<const Example> examples, const PredictOptions& options, Receiver receive,
                           Poll poll) {
  if (options.explain && !options.raw) {
    for (size_t index = 0; index < examples.size(); ++index)
      receive(index, explain(examples[index], options, poll));
    return;
  }
  const auto has_choices = [](const Example& example) { return !example.choices.empty(); };
  if (model_.task() != Task::MultipleChoice && std::ranges::any_of(examples, has_choices))
    return rank_choices(examples, options, receive, poll);
  if (model_.task() == Task::TokenClassification && !options.raw)
    return tag_by_sentence(examples, options, receive, poll);
  const auto is_text = [](const Example& example) { return example.tensors.empty(); };
  if (model_.static_embedder() && !options.raw && std::ranges::all_of(examples, is_text))
    return embed_statically(examples, receive, poll);
  for (size_t first = 0; first < examples.size(); first += kExamplesAtOnce) {
    predict_group(
        examples.subspan(first, std::min(kExamplesAtOnce, examples.size() - first)), options,
        [&](size_t index, Prediction&& prediction) { receive(first + index, std::move(prediction)); }, poll);
  }
}

void Session::predict_derived(size_t count, FunctionRef<Example(size_t)> derive,
                              const PredictOptions& options, Receiver receive, Poll poll) {
  constexpr size_t kBytesAtOnce = 1 << 20;
  std::vector<Example> examples;
  for (size_t first = 0; first < count; first += examples.size()) {
    examples.clear();
    for (size_t bytes = 0;
         first + examples.size() < count && examples.size() < kExamplesAtOnce && bytes < kBytesAtOnce;) {
      const Example& example = examples.emplace_back(derive(first + examples.size()));
      bytes += example.text.size() + (example.pair ? example.pair->size() : 0);
      for (const std::string& choice : example.choices) bytes += sizeof(std::string) + choice.size();
    }
    predict_each(
        examples, options,
        [&](size_t index, Prediction&& prediction) { receive(first + index, std::move(prediction)); }, poll);
  }
}

// Taggers are trained on single sentences, and miss many entities in a window full of them.
void Session::tag_by_sentence(std::span<const Example> examples, const PredictOptions& options,
                              Receiver receive, Poll poll) {
  struct Origin {
    size_t example;
    uint32_t offset;
    bool is_last;
  };
  std::vector<Example> sentences;
  std::vector<Origin> origins;
  std::vector<std::vector<LineJoin>> joins(examples.size());
  Prediction whole;
  const auto gather = [&](size_t index, Prediction&& prediction) {
    const Origin& origin = origins[index];
    append_tags(std::move(prediction), origin.offset, joins[origin.example], whole);
    if (origin.is_last) receive(origin.example, std::exchange(whole, {}));
  };
  const auto add = [&](Example sentence, Origin origin) {
    sentences.push_back(std::move(sentence));
    origins.push_back(origin);
    if (sentences.size() < kExamplesAtOnce && !(origin.is_last && origin.example + 1 == examples.size()))
      return;
    predict_group(sentences, options, gather, poll);
    sentences.clear();
    origins.clear();
  };

  for (size_t index = 0; index < examples.size(); ++index) {
    const Example& example = examples[index];
    // What the preprocessor refuses must reach it whole.
    if (example.text.size() > kMaxTextBytes || example.pair || !example.tensors.empty()) {
      add(example, {index, 0, true});
      continue;
    }
    std::string text = unwrap(example.text, joins[index]);
    const bool is_long = text.size() > kShortTextBytes;
    if (next_sentence(text, 0, is_long) == text.size()) {
      add({.text = std::move(text), .place = example.place}, {index, 0, true});
      continue;
    }
    for (uint32_t begin = 0, end = 0; begin < text.size(); begin = end) {
      end = static_cast<uint32_t>(next_sentence(text, begin, is_long));
      const TextSpan span = trim_span(text, {begin, end});
      add({.text = std::string(text_in(text, span)), .place = example.place},
          {index, span.begin, end == text.size()});
    }
  }
}

void Session::predict_group(std::span<const Example> examples, const PredictOptions& options,
                            Receiver receive, Poll poll) {
  std::vector<std::vector<Feed>> feeds(examples.size());
  std::vector<std::optional<Error>> errors(examples.size());
  threads_.for_each(std::ssize(examples), [&](int64_t index, int /*thread*/) {
    try {
      feeds[index] = model_.preprocessor().feeds(examples[index]);
    } catch (const Error& error) {
      errors[index] = error;
    }
  });

  size_t good = 0;
  while (good < errors.size() && !errors[good]) ++good;
  feeds.resize(good);
  if (good > 0 && !answer_on_each_thread(examples.first(good), feeds, options, receive, poll))
    answer(examples.first(good), feeds, options, receive, poll);
  if (good < errors.size()) fail_at(examples[good], errors[good].value());
}

void Session::answer(std::span<const Example> examples, std::span<std::vector<Feed>> feeds,
                     const PredictOptions& options, Receiver receive, Poll poll) {
  const std::vector<PlannedRun> runs = plan_runs(feeds, !options.raw);
  size_t current = 0;
  std::unique_ptr<Decoder> decoder;
  bool receiving = false;
  const auto decode = [&](size_t run, TensorViews outputs) {
    for (size_t row = 0; row < runs[run].feeds.size(); ++row) {
      const Feed& feed = *runs[run].feeds[row];
      if (!decoder)
        decoder = make_decoder({model_.preprocessor(), examples[current], feeds[current], options});
      decoder->add(feed, row_of_batch(outputs, row, feed.batch));
      if (&feed != &feeds[current].back()) continue;

      Prediction prediction = std::exchange(decoder, nullptr)->finish();
      for (const Feed& part : feeds[current]) prediction.truncated |= part.truncated;
      receiving = true;
      receive(current++, std::move(prediction));
      receiving = false;
    }
    if (poll) poll();
  };

  try {
    // Raw outputs show padded positions too, which `run_many` may leave uncomputed.
    if (std::any_of(examples.begin(), examples.end(),
                    [&](const Example& example) { return options.raw || !example.tensors.empty(); })) {
      for (size_t run = 0; run < runs.size(); ++run) decode(run, executor_.run(runs[run].inputs));
    } else {
      std::vector<TensorViews> inputs;
      inputs.reserve(runs.size());
      for (const PlannedRun& run : runs) inputs.emplace_back(run.inputs);
      executor_.run_many(inputs, decode);
    }
  } catch (const Error& error) {
    if (receiving) throw;
    fail_at(examples[std::min(current, examples.size() - 1)], error);
  }
}

}  // namespace textlite
