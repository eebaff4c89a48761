#include "tools/evaluate/examples.h"

#include <algorithm>

#include "device/base/error.h"
#include "device/tasks/masks.h"
#include "tools/io/image_file.h"

namespace textlite::evaluate {
namespace {

constexpr size_t kRowsInBatch = 128;
constexpr size_t kTextBytesInBatch = 1 << 20;

/// The row's share of a batch. Pictures go one by one: they are large, and gain nothing from company.
size_t bytes_in_batch(const io::Row& row) {
  return row.image_path.empty() ? row.text.size() + (row.pair ? row.pair->size() : 0) : kTextBytesInBatch;
}

std::string with_middle_word_masked(const std::string& text, const std::string& mask) {
  const size_t space = text.rfind(' ', text.size() / 2);
  if (space == std::string::npos) return text + ' ' + mask;
  const size_t end = std::min(text.find(' ', space + 1), text.size());
  return text.substr(0, space + 1) + mask + text.substr(end);
}

}  // namespace

io::Needs needs_of(const Description& model, io::Need labels) {
  io::Needs needs{.labels = labels};
  if (model.takes_pictures()) {
    needs.input = io::Input::Image;
  } else if (model.task() == Task::TokenClassification) {
    needs.input = io::Input::Words;
  } else if (model.task() == Task::QuestionAnswering) {
    needs.input = io::Input::Question;
  } else if (model.task() == Task::MultipleChoice) {
    needs.input = io::Input::Choices;
  } else if (model.takes_pairs()) {
    needs.pair = io::Need::IfPresent;
  }
  return needs;
}

Example example_of(const io::Row& row) {
  Example example{.text = row.text, .pair = row.pair, .choices = row.choices, .place = row.place};
  if (!row.image_path.empty()) {
    example.text = row.image_path;
    example.image = io::read_image(row.image_path);
  }
  return example;
}

Example probe_of(const Description& model, const io::Row& row) {
  Example example = example_of(row);
  if (model.task() == Task::FillMask && !has_mask(model.manifest, example.text)) {
    example.text = with_middle_word_masked(example.text, model.manifest.mask_token);
  }
  return example;
}

void for_each_batch(io::Reader& reader, FunctionRef<void(std::span<const io::Row>)> receive) {
  std::vector<io::Row> batch;
  size_t bytes = 0;
  const auto flush = [&] {
    if (!batch.empty()) receive(batch);
    batch.clear();
    bytes = 0;
  };
  while (true) {
    io::Row row;
    try {
      if (!reader.next(row)) break;
    } catch (const Error&) {
      flush();
      throw;
    }
    bytes += bytes_in_batch(row);
    batch.push_back(std::move(row));
    if (batch.size() == kRowsInBatch || bytes >= kTextBytesInBatch || reader.would_wait()) flush();
  }
  flush();
}

}  // namespace textlite::evaluate
