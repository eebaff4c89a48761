#pragma once

#include <vector>

#include "device/runtime/plan.h"

namespace textlite {

/// Gathers the real tokens of several inputs for the packed encoder, and deals its results back out.
class PackedRows {
 public:
  PackedRows(const Schedule& schedule, const PackedEncoder& encoder, Frame& frame)
      : schedule_(schedule), encoder_(encoder), frame_(frame) {}

  void clear();
  size_t inputs() const { return sequence_ends_.size(); }
  /// Enough rows to keep the matrix kernels at their best; more would only outgrow the cache.
  bool is_full() const;

  /// Takes in the input whose steps before the encoder have just run.
  void add(bool skip_padding);
  /// Sets the frame up for the encoder's steps.
  void enter();
  /// Sets the frame up for the steps after the encoder, for one input. Padded rows are zero.
  void leave(size_t input);

  /// A carried tensor's value for the input that a sequence comes from.
  const TensorView& operator()(const PackedSequence& sequence, TensorId id) const;

 private:
  struct Kept {
    TensorView view;
    Buffer buffer;
  };

  int32_t real_length(int32_t batch_index, int32_t batch, int32_t length) const;
  void append_rows(const RowTensor& entry, Kept& packed, std::span<const PackedSequence> added);
  void unpack(const RowTensor& exit, Buffer& buffer, std::span<const PackedSequence> own);

  const Schedule& schedule_;
  const PackedEncoder& encoder_;
  Frame& frame_;

  std::vector<PackedSequence> sequences_;
  /// Where each input's sequences end.
  std::vector<size_t> sequence_ends_;
  int64_t rows_ = 0;
  size_t carried_bytes_ = 0;

  std::vector<Kept> entries_{encoder_.entries.size()};
  std::vector<Buffer> exits_{encoder_.exits.size()};
  /// [input][carried tensor]
  std::vector<std::vector<Kept>> carried_;
};

}  // namespace textlite
