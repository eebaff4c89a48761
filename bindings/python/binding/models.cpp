// The classes that answer texts. Inputs come, and results go, as the tuples that textlite/_core.pyi names.

#ifdef _WIN32
#include <process.h>
#else
#include <unistd.h>
#endif

#include <nanobind/ndarray.h>

#include <algorithm>
#include <functional>
#include <span>

#include "android/tools/annotation.h"
#include "binding/keywords.h"
#include "cli/input_flags.h"
#include "device/base/error.h"
#include "device/base/worker_pool.h"
#include "device/graph/string_tensor.h"
#include "device/tasks/static_embedder.h"
#include "device/tasks/text_spans.h"
#include "tools/evaluate/examples.h"
#include "tools/io/image_file.h"
#include "tools/jobs/language_identification.h"
#include "tools/jobs/tokenization.h"

namespace textlite::python {
namespace {

std::vector<io::Row> rows_of(const nb::list& rows) {
  std::vector<io::Row> converted;
  converted.reserve(rows.size());
  for (const nb::handle item : rows) {
    const auto fields = nb::cast<nb::tuple>(item);
    io::Row& row = converted.emplace_back();
    row.place = Keywords::text_of("place", fields[0]);
    row.text = Keywords::text_of("text", fields[1]);
    if (!fields[2].is_none()) row.pair = Keywords::text_of("pair", fields[2]);
    for (const nb::handle choice : fields[3]) row.choices.push_back(Keywords::text_of("a choice", choice));
  }
  return converted;
}

nb::list label_tuples(const std::vector<ScoredLabel>& labels) {
  return to_list(labels, [](const ScoredLabel& label) {
    return nb::make_tuple(to_str(label.label), label.score, label.index);
  });
}

nb::object ranking_tuple(const Prediction& prediction, std::string_view text = {}) {
  const auto named = [](const Ranking& ranking) {
    return nb::make_tuple(to_str(ranking.name), label_tuples(ranking.labels));
  };
  CodePointCounter offset(text);
  const auto weighed = [&](const Evidence& word) {
    const size_t start = offset(word.span.begin);
    return nb::make_tuple(to_str(text_in(text, word.span)), start, offset(word.span.end), word.weight);
  };
  const auto located = [&](const Entity& part) {
    const size_t start = offset(part.span.begin);
    return nb::make_tuple(to_str(part.label), to_str(text_in(text, part.span)), start, offset(part.span.end),
                          part.score);
  };
  return nb::make_tuple(label_tuples(prediction.labels), prediction.truncated,
                        to_list(prediction.more, named), to_list(prediction.evidence, weighed),
                        to_list(prediction.entities, located));
}

/// The tuple that suits the task. Its offsets count code points.
nb::object prediction_tuple(Task task, const io::Row& row, const Prediction& prediction) {
  if (task == Task::FeatureExtraction && row.choices.empty()) {
    const std::span<const float> values =
        prediction.similarity ? std::span(&*prediction.similarity, 1) : std::span(prediction.embedding);
    return nb::make_tuple(nb::bytes(values.data(), values.size_bytes()), prediction.truncated);
  }
  if (task == Task::TokenClassification) {
    CodePointCounter offset(row.text);
    return to_list(prediction.entities, [&](const Entity& entity) {
      const size_t start = offset(entity.span.begin);
      return nb::make_tuple(to_str(entity.label), start, offset(entity.span.end), entity.score);
    });
  }
  if (task != Task::QuestionAnswering) return ranking_tuple(prediction, row.text);
  CodePointCounter offset(row.pair.value());
  const Answer& answer = prediction.answer;
  const size_t start = offset(answer.span.begin);
  return nb::make_tuple(start, offset(answer.span.end), answer.score, prediction.truncated);
}

nb::object annotation_tuple(const android::Annotation& annotation) {
  return nb::make_tuple(to_str(annotation.label), annotation.span.start, annotation.span.end,
                        annotation.score, annotation.priority, to_str(annotation.granularity),
                        to_list(annotation.times, [](const auto& time) { return to_str(time.iso); }));
}

nb::object port_tuple(const Port& port) {
  const Tensor& tensor = port.tensor;
  const bool is_quantized = tensor.quantization.present();
  return nb::make_tuple(to_str(port.name), to_str(name_of(tensor.type)),
                        to_list(tensor.signature.value_or(tensor.shape), std::identity()),
                        is_quantized ? tensor.quantization.scale() : 0,
                        is_quantized ? tensor.quantization.zero_point() : 0);
}

std::string_view view_of_bytes(nb::handle value) {
  const auto bytes = nb::cast<nb::bytes>(value);
  return {bytes.c_str(), bytes.size()};
}

TensorValue tensor_from_tuple(const nb::tuple& tuple, DType type) {
  TensorValue tensor{.type = type};
  for (const nb::handle dimension : tuple[0]) tensor.shape.push_back(nb::cast<int64_t>(dimension));
  if (type == DType::String) {
    std::vector<std::string_view> strings;
    for (const nb::handle string : tuple[1]) strings.push_back(view_of_bytes(string));
    tensor.bytes = make_string_tensor(strings);
  } else {
    const std::string_view bytes = view_of_bytes(tuple[1]);
    tensor.bytes.assign(bytes.begin(), bytes.end());
  }
  return tensor;
}

nb::object tensor_tuple(const TensorValue& tensor) {
  const nb::list shape = to_list(tensor.shape, std::identity());
  if (tensor.type != DType::String)
    return nb::make_tuple(shape, nb::bytes(tensor.bytes.data(), tensor.bytes.size()));
  const StringTensor strings(tensor.view());
  nb::list values;
  for (size_t index = 0; index < strings.size(); ++index)
    values.append(nb::bytes(strings[index].data(), strings[index].size()));
  return nb::make_tuple(shape, values);
}

/// A receiver of answers that keeps them.
template <typename Result>
auto kept_in(std::vector<Result>& results) {
  return [&results](const io::Row& /*row*/, Result&& result) { results.push_back(std::move(result)); };
}

nb::list tokenize_rows(const ModelTokenizer& tokenizer, const nb::list& rows) {
  const std::vector<io::Row> inputs = rows_of(rows);
  std::vector<Encoding> results;
  run_without_gil([&](Reporter& reporter) {
    for (const io::Row& row : inputs) {
      results.push_back(jobs::tokenize_row(tokenizer, row));
      reporter.poll();
    }
  });
  const auto token = [&](int32_t id) { return to_str(tokenizer.token(id)); };
  const auto offset_tuple = [](TextSpan span) { return nb::make_tuple(span.begin, span.end); };
  return to_list(results, [&](const Encoding& text) {
    return nb::make_tuple(to_list(text.ids, std::identity()), to_list(text.ids, token),
                          to_list(text.offsets, offset_tuple), to_list(text.type_ids, std::identity()),
                          text.truncated);
  });
}

/// A WorkerPool for Python's threads, which starts anew after a fork.
template <typename Worker>
class ForkSafePool {
 public:
  explicit ForkSafePool(std::function<Worker()> make) : make_(std::move(make)) {}
  ForkSafePool(const ForkSafePool&) = delete;
  ForkSafePool& operator=(const ForkSafePool&) = delete;
  ~ForkSafePool() { forget_inherited_pool(); }

  /// Runs `action` without the GIL.
  void use(FunctionRef<void(Worker&, Reporter&)> action) {
    forget_inherited_pool();
    run_without_gil([&](Reporter& reporter) {
      pool_->lend("", make_, [&](Worker& worker) { action(worker, reporter); });
    });
  }

 private:
  /// Its workers' threads did not come along through the fork, and its mutex may be locked, so it can be
  /// neither used nor destroyed.
  void forget_inherited_pool() {
    if (process_ == getpid()) return;
    process_ = getpid();
    [[maybe_unused]] const WorkerPool<Worker>* leaked = pool_.release();
    pool_ = std::make_unique<WorkerPool<Worker>>();
  }

  std::function<Worker()> make_;
  std::unique_ptr<WorkerPool<Worker>> pool_ = std::make_unique<WorkerPool<Worker>>();
  int process_ = getpid();
};

struct PredictKeywords {
  explicit PredictKeywords(const nb::dict& values) {
    cli::Flags flags;
    cli::add_prediction_flags(flags, options, prompt);
    Keywords(values).fill(flags);
  }

  PredictOptions options;
  std::optional<std::string> prompt;
};

class NativeModel {
 public:
  explicit NativeModel(const nb::dict& values) : threads_(Keywords(values).threads()) {
    const ModelSource source = Keywords(values).model();
    ModelOptions options;
    cli::Flags flags;
    cli::add_model_flags(flags, options);
    Keywords(values).fill(flags);
    tokenizer_options_ = {.model = source.name, .mediapipe_tokenizer = options.mediapipe_tokenizer};
    run_without_gil([&](Reporter& /*reporter*/) {
      file_ = source.read();
      in_context(source.name, [&] { model_ = std::make_unique<Model>(Model::from_bytes(file_, options)); });
    });
  }

  nb::bytes content() const { return nb::bytes(file_.data(), file_.size()); }

  nb::object facts() const {
    const Description& model = model_->description();
    return nb::make_tuple(
        to_str(name_of(model.task())), model.takes_pictures(), to_list(model.labels(), to_str),
        to_list(model.manifest.prompts, [](const Prompt& prompt) { return to_str(prompt.name); }),
        to_list(model_->file().signatures, [](const Signature& signature) { return to_str(signature.key); }),
        to_list(model.inputs, port_tuple), to_list(model.outputs, port_tuple));
  }

  nb::list predict(const nb::list& rows, const nb::dict& values) {
    const PredictKeywords asked(values);
    std::vector<io::Row> inputs = rows_of(rows);
    std::vector<Prediction> predictions;
    sessions_.use([&](Session& session, Reporter& reporter) {
      evaluate::predict_rows(session, inputs, asked.prompt, asked.options, reporter, kept_in(predictions));
    });
    const io::Row* row = inputs.data();
    return to_list(predictions,
                   [&](const Prediction& each) { return prediction_tuple(model_->task(), *row++, each); });
  }

  size_t static_width() const { return model_->static_embedder() ? model_->static_embedder()->width() : 0; }

  /// A static embedder takes less time over a text than making a row of it would. So this reads each str in
  /// place, and writes straight into `matrix`.
  bool embed_statically(const nb::list& texts, const nb::dict& values, nb::handle matrix) const {
    constexpr size_t kTextsBetweenPolls = 1024;
    // Parsing the keywords would take longer than a sentence does.
    const auto prompt = values["prompt"].is_none() ? std::nullopt : PredictKeywords(values).prompt;
    std::vector<std::string_view> views;
    views.reserve(texts.size());
    for (const nb::handle text : texts) {
      Py_ssize_t size = 0;
      const char* const bytes = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
      if (bytes == nullptr) throw nb::python_error();
      views.emplace_back(bytes, size);
    }
    const size_t width = static_width();
    const auto rows = nb::cast<nb::ndarray<float, nb::c_contig, nb::device::cpu>>(matrix, false);
    if (width == 0 || rows.size() != views.size() * width) throw nb::value_error("the matrix does not fit");
    bool was_cut = false;
    run_without_gil([&](Reporter& reporter) {
      for (size_t first = 0; first < views.size(); first += kTextsBetweenPolls) {
        if (first > 0) reporter.poll();
        const auto some = std::span(views).subspan(first, std::min(kTextsBetweenPolls, views.size() - first));
        was_cut |= model_->static_embedder()->embed(some, prompt, rows.data() + first * width);
      }
    });
    return was_cut;
  }

  nb::object predict_picture(nb::handle picture, const nb::dict& keywords) {
    const PredictOptions options = PredictKeywords(keywords).options;
    Example example;
    std::optional<std::string> path;
    if (nb::isinstance<nb::tuple>(picture)) {
      TensorValue pixels = tensor_from_tuple(nb::borrow<nb::tuple>(picture), DType::UInt8);
      example.image = {pixels.shape[1], pixels.shape[0], std::move(pixels.bytes)};
    } else {
      path = Keywords::path_of("image", picture);
    }
    Prediction prediction;
    sessions_.use([&](Session& session, Reporter& /*reporter*/) {
      if (path) example.image = io::read_image(*path);
      prediction = session.predict(example, options);
    });
    return prediction_tuple(model_->task(), {}, prediction);
  }

  nb::list run(const nb::list& inputs) {
    Example example;
    for (const Port& port : model_->description().inputs) {
      example.tensors.push_back(
          tensor_from_tuple(nb::cast<nb::tuple>(inputs[example.tensors.size()]), port.tensor.type));
    }
    Prediction prediction;
    sessions_.use([&](Session& session, Reporter& /*reporter*/) {
      prediction = session.predict(example, {.raw = true});
    });
    return to_list(prediction.outputs.at(0), tensor_tuple);
  }

  nb::list tokenize(const nb::list& rows) {
    if (!tokenizer_)
      tokenizer_ = jobs::tokenizer_of_file(model_->file(), model_->description(), tokenizer_options_);
    return tokenize_rows(*tokenizer_, rows);
  }

  nb::str evaluate(const nb::dict& values) {
    jobs::EvaluationOptions options;
    cli::Flags flags;
    flags.add("--data FILE", options.data, "").required();
    cli::add_evaluation_flags(flags, options);
    Keywords(values).fill(flags);
    options.threads = threads_;
    std::string json;
    sessions_.use([&](Session& session, Reporter& reporter) {
      json = jobs::to_json(jobs::evaluate_model(session, options, reporter));
    });
    return to_str(json);
  }

  void with_session(FunctionRef<void(Session&, Reporter&)> action) { sessions_.use(action); }

 private:
  int threads_;
  Bytes file_;  // kept for pickling
  std::unique_ptr<Model> model_;
  ForkSafePool<Session> sessions_{[this] { return Session(*model_, threads_); }};
  jobs::TokenizerOptions tokenizer_options_;
  std::optional<ModelTokenizer> tokenizer_;
};

void load_tokenizer_into(ModelTokenizer* tokenizer, const nb::dict& values) {
  const Keywords keywords(values);
  jobs::TokenizerOptions options{keywords.path("model")};
  keywords.read("sequence_length", options.sequence_length);
  cli::Flags flags;
  cli::add_tokenizer_flag(flags, options.mediapipe_tokenizer);
  keywords.fill(flags);
  ModelTokenizer loaded;
  run_without_gil([&](Reporter& reporter) { loaded = jobs::load_model_tokenizer(options, reporter); });
  new (tokenizer) ModelTokenizer(std::move(loaded));
}

class NativeLanguages {
 public:
  explicit NativeLanguages(const nb::dict& values)
      : options_{.model = Keywords(values).path("model"), .threads = Keywords(values).threads()} {
    Keywords(values).read("languages", options_.languages);
  }

  nb::list identify(const nb::list& rows, const nb::dict& keywords) {
    std::optional<size_t> top_k;
    Keywords(keywords).read("top_k", top_k);
    bool spans = false;
    Keywords(keywords).read("spans", spans);
    const std::vector<io::Row> inputs = rows_of(rows);
    std::vector<Prediction> predictions;
    workers_.use([&](jobs::LanguageIdentification& worker, Reporter& reporter) {
      worker.identify(inputs, top_k, spans, reporter, kept_in(predictions));
    });
    return to_list(predictions, [&](const Prediction& each) {
      return ranking_tuple(each, inputs[&each - predictions.data()].text);
    });
  }

 private:
  jobs::LanguageOptions options_;
  ForkSafePool<jobs::LanguageIdentification> workers_{
      [this] { return jobs::LanguageIdentification(options_); }};
};

class NativeAnnotator {
 public:
  explicit NativeAnnotator(const nb::dict& values) : threads_(Keywords(values).threads()) {
    const ModelSource source = Keywords(values).model();
    bool no_rules = false;
    Keywords(values).read("no_rules", no_rules);
    run_without_gil([&](Reporter& reporter) {
      file_ = source.read();
      annotator_ = android::load_annotator(file_, source.name, no_rules, reporter);
    });
  }

  nb::bytes content() const { return nb::bytes(file_.data(), file_.size()); }

  nb::list annotate(const nb::list& rows, const nb::dict& values) const {
    const std::vector<io::Row> inputs = rows_of(rows);
    const Keywords keywords(values);
    android::AnnotateOptions options{.threads = std::clamp<int>(inputs.size(), 1, threads_)};
    keywords.read("locales", options.locales);
    keywords.read("time_zone", options.time_zone);
    keywords.read("reference_time", options.reference_time);
    if (values.contains("select")) {
      android::Span& span = (nb::cast<bool>(values["select"]) ? options.select : options.classify).emplace();
      keywords.read("start", span.start);
      keywords.read("end", span.end);
    }
    std::vector<std::vector<android::Annotation>> results;
    run_without_gil([&](Reporter& reporter) {
      android::BatchAnnotator(*annotator_, options).annotate(inputs, reporter, kept_in(results));
    });
    return to_list(results, [](const auto& annotations) { return to_list(annotations, annotation_tuple); });
  }

 private:
  int threads_;
  Bytes file_;
  std::unique_ptr<const android::Annotator> annotator_;
};

}  // namespace

void with_session(nb::handle model, FunctionRef<void(Session&, Reporter&)> action) {
  nb::cast<NativeModel&>(model).with_session(action);
}

void bind_models(nb::module_& module) {
  nb::class_<NativeModel>(module, "Model")
      .def(nb::init<const nb::dict&>())
      .def("content", &NativeModel::content)
      .def("facts", &NativeModel::facts)
      .def("predict", &NativeModel::predict)
      .def("static_width", &NativeModel::static_width)
      .def("embed_statically", &NativeModel::embed_statically)
      .def("predict_picture", &NativeModel::predict_picture)
      .def("run", &NativeModel::run)
      .def("tokenize", &NativeModel::tokenize)
      .def("evaluate", &NativeModel::evaluate);
  nb::class_<ModelTokenizer>(module, "Tokenizer")
      .def("__init__", load_tokenizer_into)
      .def("tokenize", tokenize_rows);
  nb::class_<NativeLanguages>(module, "Languages")
      .def(nb::init<const nb::dict&>())
      .def("identify", &NativeLanguages::identify);
  nb::class_<NativeAnnotator>(module, "Annotator")
      .def(nb::init<const nb::dict&>())
      .def("content", &NativeAnnotator::content)
      .def("annotate", &NativeAnnotator::annotate);
}

}  // namespace textlite::python
