// Data files of every format, read for every task; pictures; and lines of tensors.

#include "device/base/utf8.h"
#include "harness.h"
#include "tools/evaluate/tensor_lines.h"
#include "tools/io/image_file.h"
#include "tools/io/reader.h"

namespace textlite::fuzz {
namespace {

using io::Input;
using io::Need;

void read_rows(const std::string& path, const io::Needs& needs, const io::ReadOptions& options) {
  io::Reader reader(path, needs, options);
  for (io::Row row; reader.next(row);) {
    if (utf8::find_invalid(row.text) != std::string::npos) std::abort();
    if (!row.tags.empty() && row.tags.size() != row.words.size()) std::abort();
    for (const std::string& label : row.labels) io::parse_number(label);
  }
  reader.skipped_message();
}

bool read_for_every_task(const std::string& path) {
  const std::pair<io::Needs, io::ReadOptions> requests[] = {
      {{Input::Text, Need::IfPresent, Need::IfPresent}, {}},
      {{Input::Text, Need::No, Need::Required}, {.label_separator = "|", .no_header = true}},
      {{Input::Text, Need::Required, Need::Required}, {.label_column = "3,4", .encoding = "latin1"}},
      {{}, {.id_column = "1"}},
      {{}, {}},
      {{.labels = Need::Required, .defines_labels = true}, {.label_column = "3"}},
      {{Input::Words, Need::No, Need::Required}, {}},
      {{Input::Question, Need::No, Need::Required}, {}},
      {{Input::Choices, Need::No, Need::Required}, {}},
      {{Input::Image, Need::No, Need::IfPresent}, {}}};
  bool accepted = false;
  for (const auto& request : requests) {
    accepted |= succeeds([&] { read_rows(path, request.first, request.second); });
  }
  return accepted;
}

void read_tensors(const std::string& path) {
  Description model;
  for (const DType type : {DType::Int32, DType::Float32, DType::String}) {
    const Tensor tensor{.type = type, .shape = {1, 2}, .signature = Shape{-1, -1}};
    model.inputs.push_back({.name = std::string(name_of(type)), .tensor = tensor});
  }
  evaluate::read_tensor_lines(path, {&model, 1}, [](size_t, Example&&) {});
}

}  // namespace

bool use_data(const Bytes& input) {
  const Files files(input);
  if (files.names().empty()) return false;
  const std::string& name = files.names()[0];
  if (name.find('/') != name.npos) return read_for_every_task(".");
  if (name == "picture") return may_exhaust_memory([&] { io::read_image(name); });
  if (name == "tensors") return succeeds([&] { read_tensors(name); });
  return read_for_every_task(name);
}

}  // namespace textlite::fuzz
