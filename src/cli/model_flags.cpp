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

void warn_of_unknown_prompt(const Manifest& manifest, const std::optional<std::string>& prompt,
                            Reporter& reporter) {
  if (!prompt || prompt->empty() || prompt->find_first_of(" :") != std::string::npos) return;
  std::string names;
  for (const Prompt& known : manifest.prompts) {
    if (known.name == *prompt) return;
    names += (names.empty() ? "" : ", ") + known.name;
  }
  reporter.warn("the model has no prompt named '" + *prompt + "' (it has " +
                (names.empty() ? "none" : names) + "), so that word itself is put before each text");
}

}  // namespace textlite::cli
