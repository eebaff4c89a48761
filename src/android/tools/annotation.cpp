#include "android/tools/annotation.h"

#include <charconv>
#include <ctime>

#include "android/runtime/rules/calendar.h"
#include "device/base/error.h"
#include "tools/io/batches.h"
#include "tools/io/json_writer.h"
#include "tools/io/option_checks.h"

namespace textlite::android {
namespace {

DateContext date_context_of(const AnnotateOptions& options) {
  DateContext context{options.locales, options.time_zone, int64_t{1000} * std::time(nullptr)};
  Calendar calendar(context);
  const std::string& time = options.reference_time;
  if (time.empty()) return context;
  const auto [end, error] =
      std::from_chars(time.data(), time.data() + time.size(), context.reference_time_ms);
  if (error == std::errc() && end == time.data() + time.size()) return context;
  const std::optional<int64_t> parsed = calendar.parse(time);
  if (!parsed) {
    fail(ErrorCode::Usage,
         "--reference-time: '{}' is not a time; write 2019-06-08T13:20, or milliseconds since 1970", time);
  }
  context.reference_time_ms = *parsed;
  return context;
}

}  // namespace

/// Answers for one text at a time.
class BatchAnnotator::Worker {
 public:
  struct Answer {
    std::vector<Annotation> annotations;
    std::vector<std::string_view> abandoned_rules;
  };

  Worker(const Annotator& annotator, const DateContext& dates, const AnnotateOptions& options)
      : session_(annotator, dates), calendar_(dates), options_(options) {}

  Answer answer(const std::string& utf8) {
    Answer answer;
    const Text text(utf8);
    const std::optional<Span> span = options_.select ? options_.select : options_.classify;
    if (span && !text.whole().contains(*span)) {
      fail(ErrorCode::BadInput,
           "the span {}:{} lies outside the text, which has {} characters; offsets count code points from 0",
           span->start, span->end, text.whole().size());
    }
    if (span && span->empty()) {
      fail(ErrorCode::BadInput, "the span {}:{} is empty; END is exclusive, so one character is {}:{}",
           span->start, span->end, span->start, span->start + 1);
    }

    std::vector<AnnotatedSpan> entities;
    if (options_.select) {
      const Span selection = session_.select(utf8, *options_.select);
      answer.abandoned_rules = session_.abandoned_rules();
      entities.push_back(session_.classify(utf8, selection).value_or(AnnotatedSpan{selection}));
    } else if (!options_.classify) {
      entities = session_.annotate(utf8);
    } else if (std::optional<AnnotatedSpan> entity = session_.classify(utf8, *options_.classify)) {
      entities.push_back(std::move(*entity));
    }
    if (answer.abandoned_rules.empty()) answer.abandoned_rules = session_.abandoned_rules();
    for (const AnnotatedSpan& entity : entities) answer.annotations.push_back(annotation_of(text, entity));
    return answer;
  }

 private:
  Annotation annotation_of(const Text& text, const AnnotatedSpan& entity) {
    Annotation annotation{
        std::string(entity.label), std::string(text.utf8(entity.span)),     entity.span, entity.score,
        entity.priority,           std::string(name_of(entity.granularity))};
    for (const int64_t time : entity.times) annotation.times.push_back({time, calendar_.format(time)});
    return annotation;
  }

  AnnotatorSession session_;
  Calendar calendar_;
  AnnotateOptions options_;
};

std::unique_ptr<const Annotator> load_annotator(const Bytes& file, const std::string& path, bool no_rules,
                                                Reporter& reporter) {
  auto annotator = in_context(
      path, [&] { return std::make_unique<const Annotator>(file, no_rules ? UseRules::No : UseRules::Yes); });
  if (no_rules && annotator->table() == nullptr) {
    reporter.warn("this model has only rules, so with --no-rules it finds nothing");
  }
  return annotator;
}

BatchAnnotator::BatchAnnotator(const Annotator& annotator, const AnnotateOptions& options)
    : threads_(options.threads) {
  io::require_usage(!options.select || !options.classify, "give --select or --classify, not both");
  const DateContext dates = date_context_of(options);
  while (workers_.size() < threads_.threads())
    workers_.push_back(std::make_unique<Worker>(annotator, dates, options));
}

BatchAnnotator::~BatchAnnotator() = default;

void BatchAnnotator::annotate(std::span<const io::Row> rows, Reporter& reporter,
                              FunctionRef<void(const io::Row&, std::vector<Annotation>&&)> receive) {
  const auto ask = [&](const io::Row& row, int thread) {
    return row.is_missing ? Worker::Answer() : workers_[thread]->answer(row.text);
  };
  io::answer_in_order(rows, threads_, reporter, ask, [&](const io::Row& row, Worker::Answer&& answer) {
    for (const std::string_view label : answer.abandoned_rules) {
      reporter.warn(fmt::format("{}: a rule for '{}' passed its time limit, so such entities may be missing",
                                row.place.empty() ? "text 1" : row.place, label));
    }
    receive(row, std::move(answer.annotations));
  });
}

std::string to_json(const std::vector<Annotation>& annotations) {
  io::JsonWriter json;
  json.begin_object().key("entities").begin_array();
  for (const Annotation& annotation : annotations) {
    json.begin_object().field("label", annotation.label).field("text", annotation.text);
    json.field("start", annotation.span.start).field("end", annotation.span.end);
    json.field("score", annotation.score).field("priority", annotation.priority);
    if (!annotation.times.empty()) {
      json.field("granularity", annotation.granularity).key("times").begin_array();
      for (const Annotation::Time& time : annotation.times) {
        json.begin_object().field("epoch_ms", time.epoch_ms).field("iso", time.iso).end_object();
      }
      json.end_array();
    }
    json.end_object();
  }
  return json.end_array().end_object().text();
}

}  // namespace textlite::android
