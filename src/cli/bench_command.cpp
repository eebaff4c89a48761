#include <fmt/core.h>

#include "cli/command_line.h"
#include "cli/output.h"
#include "tools/io/json_writer.h"
#include "tools/jobs/benchmark.h"

namespace textlite::cli {
namespace {

class BenchCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.add("MODEL", options_.model, "A .tflite file").required();
    flags.add("--tokens", options_.tokens, "The text's length (default: the file's stored length)")
        .range(1, 1 << 20);
    flags.add("--seconds", options_.seconds, "How long to keep running (default: 1)").range(0, 3600);
    flags.add("--profile", options_.profile, "Also show the time by operator, and what was fused");
    flags.add_threads(options_.threads);
    flags.add_json(json_);
  }

  void run(Reporter& /*reporter*/) override {
    const jobs::BenchmarkResult result = jobs::benchmark(options_);
    json_ ? print_json(result) : print_tables(result);
  }

 private:
  void print_json(const jobs::BenchmarkResult& result) const {
    io::JsonWriter json;
    json.begin_object().field("tokens", result.tokens).field("threads", options_.threads);
    json.field("median_ms", result.median_ms).field("min_ms", result.min_ms).field("p95_ms", result.p95_ms);
    json.field("load_ms", result.load_ms).field("first_run_ms", result.first_run_ms);
    json.field("peak_rss_bytes", result.peak_rss_bytes).field("isa", result.isa);
    if (options_.profile) {
      json.key("profile").begin_array();
      for (const StepTime& step : result.profile) {
        json.begin_object().field("operator", step.name).field("calls", step.calls);
        json.field("ms", 1000 * step.seconds).end_object();
      }
      json.end_array().key("fusions").begin_object();
      for (const auto& [name, count] : fusions_by_name(result.fusions)) json.field(name, count);
      json.end_object();
    }
    print_line(json.end_object().text());
  }

  void print_tables(const jobs::BenchmarkResult& result) const {
    const auto ms = [](double value) { return fmt::format("{:.3f} ms", value); };
    Table summary;
    if (result.tokens > 0) summary.add({"tokens", std::to_string(result.tokens)});
    summary.add({"threads", std::to_string(options_.threads)});
    summary.add({"kernels", result.isa});
    summary.add({"median", ms(result.median_ms)});
    summary.add({"fastest", ms(result.min_ms)});
    summary.add({"95th percentile", ms(result.p95_ms)});
    summary.add({"load", ms(result.load_ms)});
    summary.add({"first run", ms(result.first_run_ms)});
    summary.add({"peak memory", readable_size(result.peak_rss_bytes)});
    summary.print();
    if (!options_.profile) return;

    double total = 0;
    for (const StepTime& step : result.profile) total += step.seconds;
    Table profile({"operator", "calls", "time", "share"});
    for (const StepTime& step : result.profile) {
      profile.add({step.name, std::to_string(step.calls), ms(1000 * step.seconds),
                   fmt::format("{:.1f}%", 100 * step.seconds / total)});
    }
    print_line("");
    profile.print();

    Table fusions({"fusion", "count"});
    for (const auto& [name, count] : fusions_by_name(result.fusions))
      fusions.add({name, std::to_string(count)});
    print_line("");
    fusions.print();
  }

  static std::vector<std::pair<const char*, int>> fusions_by_name(const FusionCounts& counts) {
    return {{"attention", counts.attention},
            {"layer_norm", counts.layer_norm},
            {"gelu", counts.gelu},
            {"residual", counts.residual},
            {"shared_input", counts.shared_input},
            {"skips_padding", counts.skips_padding},
            {"first_token_only", counts.first_token_only}};
  }

  jobs::BenchmarkOptions options_;
  bool json_ = false;
};

const Registration<BenchCommand> kBench({"bench", "Time a model on this machine",
                                         "textlite bench sst2.tflite --tokens 25 --threads 1\n"
                                         "textlite bench sst2.tflite --profile"});

}  // namespace
}  // namespace textlite::cli
