#include "device/runtime/packed_rows.h"

#include <algorithm>
#include <cstring>

#include "device/base/error.h"

namespace textlite {
namespace {

constexpr int64_t kRowsInFullGroup = 192;
constexpr size_t kCarriedBytesInFullGroup = size_t{4} << 20;

/// One past the last position where `is_real` holds, in any row of one text's part of a mask.
template <typename IsReal>
int32_t real_extent(const TensorView& mask, int32_t batch_index, int32_t batch, int32_t length,
                    IsReal is_real) {
  std::span<const float> values = mask.as<float>();
  if (mask.shape.rank() > 1 && mask.shape[0] == batch) {
    values = values.subspan(batch_index * (values.size() / batch), values.size() / batch);
  }
  if (values.empty() || values.size() % length != 0) return length;
  int32_t extent = 0;
  for (size_t row = 0; row < values.size(); row += length) {
    int32_t end = length;
    while (end > extent && !is_real(values[row + end - 1])) --end;
    extent = end;
  }
  return extent;
}

/// `shape` with its first `old_axes` replaced by [batch, length], or for one axis by their product.
Shape with_rows(const Shape& shape, int old_axes, int axes, int64_t batch, int64_t length) {
  Shape result;
  if (axes == 2) result.push_back(batch);
  result.push_back(axes == 2 ? length : batch * length);
  for (int axis = old_axes; axis < shape.rank(); ++axis) result.push_back(shape[axis]);
  return result;
}

size_t bytes_in_row(const TensorView& tensor, int leading) {
  return byte_size(tensor.type, tensor.shape.count(leading, tensor.shape.rank()));
}

[[noreturn]] void fail_to_pack(const Tensor& tensor, const Shape& shape) {
  fail(ErrorCode::BadInput,
       "the tensor '{}' has the shape {}, which is not one row for each token; check the "
       "inputs' shapes",
       tensor.name, shape.to_string());
}

}  // namespace

void PackedRows::clear() {
  sequences_.clear();
  sequence_ends_.clear();
  rows_ = 0;
  carried_bytes_ = 0;
}

bool PackedRows::is_full() const {
  return rows_ >= kRowsInFullGroup || carried_bytes_ >= kCarriedBytesInFullGroup;
}

int32_t PackedRows::real_length(int32_t batch_index, int32_t batch, int32_t length) const {
  int32_t real = real_extent(frame_.value(encoder_.key_mask), batch_index, batch, length,
                             [](float score) { return !(score <= kernels::KeyBand::kMaskedScore); });
  if (real == 0) return length;  // with every key masked, all of them count alike
  for (const TensorId mask : encoder_.pooling_masks) {
    real = std::max(real, real_extent(frame_.value(mask), batch_index, batch, length,
                                      [](float weight) { return weight != 0; }));
  }
  return real;
}

void PackedRows::add(bool skip_padding) {
  const TensorId first_entry = encoder_.entries[0].padded;
  const Shape& tokens = frame_.value(first_entry).shape;
  if (tokens.rank() < 2 || tokens.count() == 0) fail_to_pack(schedule_.graph.tensors[first_entry], tokens);
  const int32_t batch = tokens[0];
  const int32_t padded = tokens[1];

  const size_t first_added = sequences_.size();
  for (int32_t index = 0; index < batch; ++index) {
    const int32_t length = skip_padding ? real_length(index, batch, padded) : padded;
    sequences_.push_back({rows_, length, static_cast<int32_t>(inputs()), index, batch, padded});
    rows_ += length;
  }
  for (size_t i = 0; i < entries_.size(); ++i) {
    append_rows(encoder_.entries[i], entries_[i], std::span(sequences_).subspan(first_added));
  }

  if (carried_.size() == inputs()) carried_.emplace_back(encoder_.carried.size());
  for (size_t i = 0; i < encoder_.carried.size(); ++i) {
    const TensorView& value = frame_.value(encoder_.carried[i]);
    Kept& kept = carried_[inputs()][i];
    uint8_t* const copy = kept.buffer.reserve(value.bytes, frame_.working_bytes());
    if (value.bytes > 0) std::memcpy(copy, value.data, value.bytes);
    kept.view = {value.type, value.shape, copy, value.bytes};
    carried_bytes_ += value.bytes;
  }
  sequence_ends_.push_back(sequences_.size());
}

void PackedRows::append_rows(const RowTensor& entry, Kept& packed, std::span<const PackedSequence> added) {
  const TensorView& padded = frame_.value(entry.padded);
  const int32_t batch = entry.shared_by_batch ? 1 : added[0].batch;
  const Shape expected =
      with_rows(padded.shape, entry.padded_axes, entry.padded_axes, batch, added[0].padded_length);
  const Shape shape = with_rows(padded.shape, entry.padded_axes, entry.packed_axes, 1, rows_);
  const bool like_earlier_inputs =
      inputs() == 0 || shape == with_rows(packed.view.shape, entry.packed_axes, entry.packed_axes, 1, rows_);
  if (padded.shape != expected || !like_earlier_inputs) {
    fail_to_pack(schedule_.graph.tensors[entry.padded], padded.shape);
  }

  const size_t row_bytes = bytes_in_row(padded, entry.padded_axes);
  const size_t bytes = byte_size(padded.type, shape.count());
  uint8_t* const rows = packed.buffer.reserve(bytes, frame_.working_bytes(), added[0].first_row * row_bytes);
  for (const PackedSequence& sequence : added) {
    const int64_t from = entry.shared_by_batch ? 0 : int64_t{sequence.batch_index} * sequence.padded_length;
    std::copy_n(static_cast<const uint8_t*>(padded.data) + from * row_bytes, sequence.length * row_bytes,
                rows + sequence.first_row * row_bytes);
  }
  packed.view = {padded.type, shape, rows, bytes};
}

void PackedRows::enter() {
  for (size_t i = 0; i < entries_.size(); ++i) frame_.value(encoder_.entries[i].packed) = entries_[i].view;
  frame_.set_sequences(sequences_, *this);
}

const TensorView& PackedRows::operator()(const PackedSequence& sequence, TensorId id) const {
  const auto found = std::lower_bound(encoder_.carried.begin(), encoder_.carried.end(), id);
  if (found == encoder_.carried.end() || *found != id) return frame_.value(id);  // a constant
  return carried_[sequence.input][found - encoder_.carried.begin()].view;
}

void PackedRows::leave(size_t input) {
  const size_t first = input == 0 ? 0 : sequence_ends_[input - 1];
  for (size_t i = 0; i < exits_.size(); ++i) {
    unpack(encoder_.exits[i], exits_[i], std::span(sequences_).subspan(first, sequence_ends_[input] - first));
  }
  for (size_t i = 0; i < encoder_.carried.size(); ++i)
    frame_.value(encoder_.carried[i]) = carried_[input][i].view;
}

void PackedRows::unpack(const RowTensor& exit, Buffer& buffer, std::span<const PackedSequence> own) {
  const TensorView& packed = frame_.value(exit.packed);
  const bool first_only = encoder_.first_token_only;
  const int64_t rows = first_only ? std::ssize(sequences_) : rows_;
  if (packed.shape != with_rows(packed.shape, exit.packed_axes, exit.packed_axes, 1, rows)) {
    fail_to_pack(schedule_.graph.tensors[exit.padded], packed.shape);
  }
  const int64_t length = first_only ? 1 : own[0].padded_length;
  const Shape shape = with_rows(packed.shape, exit.packed_axes, exit.padded_axes, own[0].batch, length);
  const size_t row_bytes = bytes_in_row(packed, exit.packed_axes);
  const size_t bytes = byte_size(packed.type, shape.count());
  const auto rows_of = [&](const PackedSequence& sequence) {
    const int64_t row = first_only ? &sequence - sequences_.data() : sequence.first_row;
    return static_cast<const uint8_t*>(packed.data) + row * row_bytes;
  };

  const bool has_padding =
      !first_only && std::any_of(own.begin(), own.end(), [](const PackedSequence& sequence) {
        return sequence.length != sequence.padded_length;
      });
  if (!has_padding) {
    frame_.value(exit.padded) = {packed.type, shape, rows_of(own[0]), bytes};
    return;
  }
  uint8_t* const padded = buffer.reserve(bytes, frame_.working_bytes());
  for (const PackedSequence& sequence : own) {
    uint8_t* const to = padded + sequence.batch_index * length * row_bytes;
    std::fill(std::copy_n(rows_of(sequence), sequence.length * row_bytes, to), to + length * row_bytes, 0);
  }
  frame_.value(exit.padded) = {packed.type, shape, padded, bytes};
}

}  // namespace textlite
