#include "tools/mediapipe/metadata_view.h"

#include <fmt/ranges.h>

#include <set>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "tools/io/output_folder.h"
#include "tools/io/text.h"
#include "tools/mediapipe/metadata_writer.h"

namespace textlite::mediapipe {
namespace {

using SummaryRows = std::vector<std::pair<std::string, std::string>>;

/// Throws too if a file that it names is not there.
metadata::ModelInfo required_metadata(const ModelFile& model) {
  std::optional<metadata::ModelInfo> info = metadata::read(model);
  if (!info) {
    fail(ErrorCode::BadInput,
         "it has no MediaPipe metadata; `textlite inspect` shows the command that adds it");
  }
  check_packed_files(*info, model);
  return std::move(*info);
}

std::string first_file_name(const std::vector<metadata::FileReference>& files) {
  return files.empty() ? "no file" : files[0].name;
}

std::string describe_unit(const metadata::ProcessUnit& unit) {
  switch (unit.kind) {
    case metadata::UnitKind::Normalization:
      return fmt::format("mean {}, deviation {}", fmt::join(unit.mean, " "), fmt::join(unit.deviation, " "));
    case metadata::UnitKind::ScoreCalibration:
      return fmt::format("calibrated, default score {}", unit.default_score);
    case metadata::UnitKind::ScoreThreshold:
      return fmt::format("threshold {}", unit.threshold);
    case metadata::UnitKind::BertTokenizer:
      return "BERT tokenizer with " + first_file_name(unit.vocabularies);
    case metadata::UnitKind::SentencePieceTokenizer:
      return "SentencePiece tokenizer with " + first_file_name(unit.sentencepiece_models);
    case metadata::UnitKind::RegexTokenizer:
      return fmt::format("regex tokenizer {} with {}", unit.delimiter_pattern,
                         first_file_name(unit.vocabularies));
    default:
      return "an unknown step";
  }
}

void add_tensor_rows(const char* title, const std::vector<metadata::TensorInfo>& tensors, SummaryRows& rows) {
  for (const metadata::TensorInfo& tensor : tensors) {
    std::string text = tensor.name;
    for (const metadata::FileReference& file : tensor.files) {
      if (file.role != metadata::FileRole::AxisLabels) continue;
      text += fmt::format("; labels in {}{}", file.name, file.locale.empty() ? "" : " (" + file.locale + ")");
    }
    for (const metadata::ProcessUnit& unit : tensor.units) text += "; " + describe_unit(unit);
    rows.emplace_back(&tensor == tensors.data() ? title : "", text);
  }
}

/// A packed file's name comes from the model, so on no system may it lead out of the folder, hide there, or
/// name a device.
std::string harmless_file_name(std::string name) {
  for (char& c : name) {
    if (std::string_view("/\\<>:\"|?*").find(c) != std::string_view::npos ||
        static_cast<unsigned char>(c) < ' ')
      c = '_';
  }
  if (name.ends_with('.') || name.ends_with(' ')) name += '_';  // Windows would drop it
  const std::string stem = utf8::fold_case(name.substr(0, name.find_first_of(". ")));
  const bool is_port =
      (stem.starts_with("com") || stem.starts_with("lpt")) && stem.size() == 4 && stem[3] <= '9';
  const bool is_device = is_port || io::is_one_of(stem, {"con", "prn", "aux", "nul", "conin$", "conout$"});
  return name.empty() || name[0] == '.' || is_device ? "_" + name : name;
}

}  // namespace

SummaryRows summarize_metadata(const ModelFile& model) {
  const metadata::ModelInfo info = required_metadata(model);
  SummaryRows rows{{"Name", info.name},       {"Description", info.description},
                   {"Version", info.version}, {"Author", info.author},
                   {"License", info.license}, {"Parser", info.min_parser_version}};
  std::erase_if(rows, [](const auto& row) { return row.second.empty(); });
  const metadata::GraphInfo& graph = info.graphs[0];
  add_tensor_rows("Inputs", graph.inputs, rows);
  for (const metadata::ProcessUnit& unit : graph.input_units) rows.emplace_back("", describe_unit(unit));
  add_tensor_rows("Outputs", graph.outputs, rows);
  for (const NamedBytes& file : model.packed_files) {
    rows.emplace_back(&file == model.packed_files.data() ? "Packed files" : "",
                      fmt::format("{} ({} bytes)", file.name, file.bytes.size()));
  }
  return rows;
}

std::string metadata_json_line(const ModelFile& model) {
  return metadata_json(required_metadata(model), /*indented=*/false);
}

std::vector<std::string> extract_metadata(const ModelFile& model, const std::string& folder) {
  std::vector<NamedBytes> files = model.packed_files;
  files.push_back({"metadata.json", Bytes::copy(metadata_json(required_metadata(model), /*indented=*/true))});
  io::OutputFolder output(folder);

  std::vector<std::string> paths;
  std::set<std::string> taken;
  for (const NamedBytes& file : files) {
    std::string name = harmless_file_name(file.name);
    while (!taken.insert(utf8::fold_case(name)).second) name = fmt::format("{}-{}", paths.size(), name);
    paths.push_back(output.path_of(name));
    output.add(name).write(file.bytes.text());
  }
  output.commit();
  return paths;
}

}  // namespace textlite::mediapipe
