#include "cli/model_flags.h"

namespace textlite::cli {

void add_model_flags(Flags& flags, ModelOptions& options, std::optional<std::string>& prompt) {
  flags.add("--prompt", prompt, "Put one of the model's prompts, or this text, before each text")
      .value_name("NAME|TEXT");
  flags
      .add_parsed(
          "--tokenizer",
          [&options](const std::string& name) { options.mediapipe_tokenizer = name == "mediapipe"; },
          "`mediapipe` gives what an app will see")
      .value_name("NAME")
      .choices({"exact", "mediapipe"});
  flags.add("--signature", options.signature, "Which of the model's signatures to run").value_name("NAME");
}

}  // namespace textlite::cli
