#include "cli/model_flags.h"

#include "tools/jobs/running.h"

namespace textlite::cli {

void add_model_flags(Flags& flags, ModelOptions& options, std::optional<std::string>& prompt) {
  flags.add("--prompt", prompt, "Put one of the model's prompts, or this text, before each text")
      .value_name("NAME|TEXT");
  add_tokenizer_flag(flags, options.mediapipe_tokenizer);
  flags.add("--signature", options.signature, "Which of the model's signatures to run").value_name("NAME");
}

void add_tokenizer_flag(Flags& flags, bool& as_mediapipe) {
  flags.add_choice("--tokenizer", as_mediapipe, jobs::kTokenizers, "`mediapipe` gives what an app will see");
}

}  // namespace textlite::cli
