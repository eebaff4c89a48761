#include "tools/verdicts/verdicts.h"

#include "device/base/error.h"
#include "device/tasks/session.h"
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

InspectedModel InspectedModel::of(ModelFile file, std::string_view path) {
  InspectedModel model{.path = shell_word(path), .file = std::move(file)};
  model.description = describe_despite_damage(model.file);
  model.is_own_export = !model.description.manifest.architecture.empty();
  try {
    model.info = metadata::read(model.file);
  } catch (const Error& error) {
    model.damage = error.what();
  }
  return model;
}

InspectedModel InspectedModel::read(const Bytes& bytes, std::string_view path) {
  BareModel bare = read_tflite_without_zip(bytes);
  std::string zip_damage;
  try {
    bare.model.packed_files = read_stored_zip(bytes);
  } catch (const Error& error) {
    zip_damage = error.what();
  }
  InspectedModel model = of(std::move(bare.model), path);
  model.has_buffers_behind = bare.has_buffers_behind;
  if (!zip_damage.empty()) model.damage = zip_damage;
  return model;
}

const metadata::GraphInfo& InspectedModel::graph_info() const {
  static const metadata::GraphInfo kUndescribed;
  return info ? info->graphs[0] : kUndescribed;
}

std::string InspectedModel::metadata_command(std::string_view flags) const {
  return fmt::format("textlite metadata {0} {0}{1}{2}", path, flags.empty() ? "" : " ", flags);
}

std::string InspectedModel::export_command(std::string_view flags) const {
  const Manifest& manifest = description.manifest;
  // Any checkpoint may have been exported for its features.
  return fmt::format("textlite export -m {}{}{}{} NEW.tflite",
                     manifest.source.empty() ? "CHECKPOINT" : shell_word(manifest.source),
                     manifest.task == Task::FeatureExtraction ? " --task feature-extraction" : "",
                     flags.empty() ? "" : " ", flags);
}

Refusal first_refusal(const InspectedModel& model, std::initializer_list<Check> checks) {
  for (const Check check : checks) {
    try {
      if (Refusal refusal = check(model)) return refusal;
    } catch (const Error& error) {
      return refuse(error.what());
    }
  }
  return std::nullopt;
}

Verdict on_textlite(const InspectedModel& model) {
  if (!model.damage.empty()) return {.reason = model.damage};
  try {
    const Model loaded(model.file);
    const std::string& why_only_tensors = loaded.preprocessor().why_only_tensors();
    if (!why_only_tensors.empty()) {
      return {.runs = true,
              .reason = fmt::format("on tensors: textlite run {} --tensors FILE", model.path),
              .notes = {why_only_tensors}};
    }
    const char* input = model.description.takes_pictures() ? "--image FILE" : "TEXT";
    return {.runs = true, .reason = fmt::format("textlite run {} {}", model.path, input)};
  } catch (const Error& error) {
    return {.reason = error.what()};
  }
}

}  // namespace textlite::verdicts
