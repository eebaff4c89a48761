#include "tools/verdicts/verdicts.h"

#include "device/base/error.h"
#include "device/tasks/model.h"
#include "device/tflite/reader.h"
#include "device/tflite/stored_zip.h"

namespace textlite::verdicts {
namespace {

/// Paths and checkpoint names stay one word when a cure is pasted into a shell.
std::string shell_word(std::string_view text) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@";
  if (!text.empty() && text.find_first_not_of(kPlain) == std::string_view::npos) return std::string(text);
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return word + "'";
}

Description describe_despite_damage(ModelFile model) {
  try {
    return describe(model);
  } catch (const Error&) {
    model.metadata.clear();
  }
  try {
    return describe(model);
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

Subject Subject::of(ModelFile model, std::string_view path) {
  Subject subject{.path = shell_word(path), .model = std::move(model)};
  subject.description = describe_despite_damage(subject.model);
  subject.is_own_export = !subject.description.manifest.architecture.empty();
  try {
    subject.info = metadata::read(subject.model);
  } catch (const Error& error) {
    subject.damage = error.what();
  }
  return subject;
}

Subject Subject::read(const Bytes& file, std::string_view path) {
  BareModel bare = read_tflite_without_zip(file);
  std::string zip_damage;
  try {
    bare.model.packed_files = read_stored_zip(file);
  } catch (const Error& error) {
    zip_damage = error.what();
  }
  Subject subject = of(std::move(bare.model), path);
  subject.has_buffers_behind = bare.has_buffers_behind;
  if (!zip_damage.empty()) subject.damage = zip_damage;
  return subject;
}

const metadata::GraphInfo& Subject::graph_info() const {
  static const metadata::GraphInfo kUndescribed;
  return info ? info->graphs[0] : kUndescribed;
}

std::string Subject::metadata_command(std::string_view flags) const {
  return fmt::format("textlite metadata {0} {0}{1}{2}", path, flags.empty() ? "" : " ", flags);
}

std::string Subject::export_command(std::string_view flags) const {
  return fmt::format(
      "textlite export -m {}{}{} NEW.tflite",
      description.manifest.source.empty() ? "CHECKPOINT" : shell_word(description.manifest.source),
      flags.empty() ? "" : " ", flags);
}

Refusal first_refusal(const Subject& subject, std::initializer_list<Check> checks) {
  for (const Check check : checks) {
    try {
      if (Refusal refusal = check(subject)) return refusal;
    } catch (const Error& error) {
      return refuse(error.what());
    }
  }
  return std::nullopt;
}

Verdict on_textlite(const Subject& subject) {
  if (!subject.damage.empty()) return {.reason = subject.damage};
  try {
    const Model model(subject.model);
    const std::string& why_only_tensors = model.preprocessor().why_only_tensors();
    if (!why_only_tensors.empty()) {
      return {.runs = true,
              .reason = fmt::format("on tensors: textlite run {} --tensors FILE", subject.path),
              .notes = {why_only_tensors}};
    }
    const bool takes_pictures = subject.graph().inputs.size() == 1 && subject.input(0).shape.rank() == 4;
    return {
        .runs = true,
        .reason = fmt::format("textlite run {} {}", subject.path, takes_pictures ? "--image FILE" : "TEXT")};
  } catch (const Error& error) {
    return {.reason = error.what()};
  }
}

}  // namespace textlite::verdicts
