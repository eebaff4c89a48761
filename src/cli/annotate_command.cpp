#include "android/tools/annotation.h"
#include "cli/text_command.h"
#include "device/base/error.h"
#include "device/base/mapped_file.h"

namespace textlite::cli {
namespace {

class AnnotateCommand final : public TextCommand {
  void declare(Flags& flags) override {
    flags.add("MODEL", path_, "An Android annotator, such as textclassifier.en.model").required();
    declare_texts(flags);
    add_span(flags, "--select", options_.select, "Widen a tap on these characters to the entity around it");
    add_span(flags, "--classify", options_.classify, "Say what these characters are");
    flags.add("--no-rules", no_rules_, "Use only the networks");
    flags.add("--locales LIST", options_.locales,
              "Whose ways of writing dates to know, such as en-GB,de (default: en)");
    flags.add("--time-zone ZONE", options_.time_zone,
              "The zone of dates, such as Europe/Paris (default: the system's)");
    flags.add("--reference-time TIME", options_.reference_time,
              "What 'tomorrow' counts from: ISO 8601, or milliseconds since 1970 (default: now)");
    flags.add_json(json_);
    flags.add_threads(options_.threads);
  }

  static void add_span(Flags& flags, const char* name, std::optional<android::Span>& span, const char* help) {
    const auto store = [&span](const std::string& text) {
      const size_t colon = text.find(':');
      if (colon == std::string::npos) fail(ErrorCode::Usage, "'{}' is not START:END, such as 11:24", text);
      const auto offset = [](const std::string& part) {
        return static_cast<int32_t>(parse_integer(part, INT32_MIN, INT32_MAX));
      };
      span = {offset(text.substr(0, colon)), offset(text.substr(colon + 1))};
    };
    flags.add_parsed(fmt::format("{} START:END", name), store, help);
  }

  void run(Reporter& reporter) override {
    check_texts();
    if (!has_several()) options_.threads = 1;
    const auto model = android::load_annotator(map_file(path_), path_, no_rules_, reporter);
    android::BatchAnnotator annotator(*model, options_);
    const auto add = [&](const io::Row& row, std::vector<android::Annotation>&& annotations) {
      json_ ? print_json(row, to_json(annotations)) : add_rows(row, annotations);
    };
    answer_batches({}, reporter,
                   [&](std::span<const io::Row> rows) { annotator.annotate(rows, reporter, add); });
  }

  void add_rows(const io::Row& row, const std::vector<android::Annotation>& annotations) {
    constexpr int kTextColumns = 60;
    const auto add = [&](std::vector<std::string> cells) {
      if (has_several()) cells.insert(cells.begin(), row.id.value_or(std::to_string(texts_)));
      table_.add(std::move(cells));
    };
    ++texts_;
    if (annotations.empty()) add({"(none)"});
    for (const android::Annotation& annotation : annotations) {
      add({annotation.label, shortened(annotation.text, kTextColumns),
           fmt::format("{}:{}", annotation.span.start, annotation.span.end),
           fmt::format("{:.4f}", annotation.score),
           io::join(annotation.times, " or ", &android::Annotation::Time::iso)});
    }
  }

  std::string path_;
  bool no_rules_ = false;
  android::AnnotateOptions options_;
  uint64_t texts_ = 0;
};

const Registration<AnnotateCommand> kAnnotateCommand(
    {"annotate", "Find phone numbers, addresses, dates and more with Android's annotator",
     "textlite annotate textclassifier.en.model \"Call (800) 123-4567 tomorrow at 3pm\"\n"
     "textlite annotate textclassifier.en.model \"Go to 350 Third Street, Cambridge\" --select 11:12"});

}  // namespace
}  // namespace textlite::cli
