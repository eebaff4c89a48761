#include <algorithm>

#include "cli/command_line.h"
#include "cli/output.h"
#include "cli/process.h"
#include "device/base/error.h"
#include "device/graph/string_tensor.h"
#include "device/kernels/kernel_table.h"
#include "device/tasks/feeds.h"
#include "device/tasks/session.h"
#include "device/tasks/values.h"
#include "tools/io/json_writer.h"
#include "tools/io/stopwatch.h"

namespace textlite::cli {
namespace {

std::vector<TensorValue> made_up_tokens(const Description& model, const IdInputs& inputs, int32_t tokens) {
  const auto limit = static_cast<int32_t>(inputs.fixed_length().value_or(model.manifest.max_length));
  if (limit > 0 && tokens > limit) {
    fail(ErrorCode::BadInput, "this model takes at most {} tokens; give --tokens a smaller number", limit);
  }
  // The time does not depend on which tokens they are, so long as none is padding.
  Encoding encoding;
  for (int32_t i = 0; i < tokens; ++i) encoding.push_back(model.manifest.pad_id == 2 ? 3 : 2);
  return inputs.feed(model, std::vector(inputs.fixed_choices().value_or(1), encoding)).tensors;
}

std::vector<TensorValue> made_up_values(const Description& model) {
  std::vector<TensorValue> values;
  for (const Port& input : model.inputs) {
    const Shape& shape = input.tensor.shape;
    if (input.tensor.type == DType::String) {
      const std::vector<std::string_view> texts(shape.count(), "A charming and often affecting journey");
      values.push_back({DType::String, shape, make_string_tensor(texts)});
    } else {
      values.push_back(tensor_of(std::vector<double>(shape.count(), 1), shape, input.tensor));
    }
  }
  return values;
}

/// Times the graph alone, on a made-up input: tokenizing and reading the answer are left out.
class BenchCommand final : public Command {
  void declare(Flags& flags) override {
    flags.add("MODEL", path_, "A .tflite file").required();
    flags.add("--tokens", tokens_, "The text's length (default: the file's stored length)");
    flags.add("--seconds", seconds_, "How long to keep running (default: 1)");
    flags.add("--profile", profile_, "Also show the time by operator, and what was fused");
    flags.add_threads(threads_);
    flags.add_json(json_);
  }

  void run(Reporter& /*reporter*/) override {
    constexpr size_t kLeastRuns = 5;
    constexpr size_t kMostRuns = 1'000'000;
    io::require_between("--tokens", tokens_, 1, 1 << 20);
    io::require_between("--seconds", seconds_, 0, 3600);
    const Stopwatch loading;
    Session session(Model::load(path_), threads_);
    const double load = loading.milliseconds();

    const Description& model = session.model().description();
    const std::optional<IdInputs> ids = model.task() == Task::Unknown ? std::nullopt : IdInputs::find(model);
    if (!ids && tokens_) fail(ErrorCode::BadInput, "{} takes no token ids; leave out --tokens", path_);
    const int32_t tokens = ids ? tokens_.value_or(ids->stored_length()) : 0;
    const std::vector<TensorValue> values = ids ? made_up_tokens(model, *ids, tokens) : made_up_values(model);
    const std::vector<TensorView> views = views_of(values);
    const TensorViews inputs = views;

    const auto run_once = [&] {
      const Stopwatch stopwatch;
      session.executor().run_many({&inputs, 1}, [](size_t, TensorViews) {});
      return stopwatch.milliseconds();
    };

    const double first_run = run_once();
    run_once();  // packs the weights
    if (profile_) session.executor().start_profile();
    std::vector<double> times;
    for (double spent = 0;
         times.size() < kLeastRuns || (spent < 1000 * seconds_ && times.size() < kMostRuns);) {
      spent += times.emplace_back(run_once());
    }
    std::ranges::sort(times);

    const uint64_t peak_bytes = peak_resident_bytes();
    const std::string isa(kernels::active_kernels().name);
    line_.begin_object().field("tokens", tokens).field("threads", threads_);
    if (tokens > 0) summary_.add({"tokens", std::to_string(tokens)});
    summary_.add({"threads", std::to_string(threads_)});
    summary_.add({"kernels", isa});
    add_time("median_ms", "median", times[times.size() / 2]);
    add_time("min_ms", "fastest", times.front());
    add_time("p95_ms", "95th percentile", times[times.size() * 95 / 100]);
    add_time("load_ms", "load", load);
    add_time("first_run_ms", "first run", first_run);
    line_.field("peak_rss_bytes", peak_bytes).field("isa", isa);
    summary_.add({"peak memory", readable_size(peak_bytes)});
    if (!json_) summary_.print();
    if (profile_) show_profile(session, std::ssize(times));
    if (json_) print_line(line_.end_object().text());
  }

  void add_time(const char* key, const char* title, double milliseconds) {
    line_.field(key, milliseconds);
    summary_.add({title, fmt::format("{:.3f} ms", milliseconds)});
  }

  void show_profile(Session& session, int64_t runs) {
    const std::vector<StepTime> steps = session.executor().profile();
    double total = 0;
    for (const StepTime& step : steps) total += step.seconds;
    Table profile({"operator", "calls", "time", "share"});
    line_.key("profile").begin_array();
    for (const StepTime& step : steps) {
      const double milliseconds = 1000 * step.seconds / static_cast<double>(runs);
      line_.begin_object().field("operator", step.name).field("calls", step.calls / runs);
      line_.field("ms", milliseconds).end_object();
      profile.add({step.name, std::to_string(step.calls / runs), fmt::format("{:.3f} ms", milliseconds),
                   fmt::format("{:.1f}%", 100 * step.seconds / total)});
    }
    Table fusions({"fusion", "count"});
    line_.end_array().key("fusions").begin_object();
    for (const auto& [name, count] : fusions_by_name(session.model().plan().fusions())) {
      line_.field(name, count);
      fusions.add({name, std::to_string(count)});
    }
    line_.end_object();
    if (json_) return;
    for (Table* table : {&profile, &fusions}) {
      print_line("");
      table->print();
    }
  }

  static std::vector<std::pair<const char*, int>> fusions_by_name(const FusionCounts& counts) {
    return {{"attention", counts.attention},
            {"layer_norm", counts.layer_norm},
            {"gelu", counts.gelu},
            {"mask", counts.mask},
            {"rope", counts.rope},
            {"gate", counts.gate},
            {"residual", counts.residual},
            {"shared_input", counts.shared_input},
            {"skips_padding", counts.skips_padding},
            {"first_token_only", counts.first_token_only}};
  }

  std::string path_;
  std::optional<int32_t> tokens_;  // special ones included
  double seconds_ = 1;
  int threads_ = 1;
  bool profile_ = false;
  io::JsonWriter line_;
  Table summary_;
};

const Registration<BenchCommand> kBench({"bench", "Time a model on this machine",
                                         "textlite bench sst2.tflite --tokens 25 --threads 1\n"
                                         "textlite bench sst2.tflite --profile"});

}  // namespace
}  // namespace textlite::cli
