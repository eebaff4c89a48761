#include <algorithm>
#include <cstring>
#include <utility>

#include "device/base/error.h"
#include "device/graph/operands.h"
#include "device/runtime/operators/custom/custom_options.h"
#include "device/runtime/operators/factory.h"
#include "device/runtime/operators/loops.h"

// RaggedTensorToTensor pads or cuts nested lists of values to a dense tensor.

namespace textlite::operators {
namespace {

constexpr int kRaggedShapeInput = 0;
constexpr int kRaggedValuesInput = 1;
constexpr int kRaggedFillerInput = 2;
constexpr int kFirstPartitionInput = 3;

struct RaggedLevel {
  int input;
  /// The input holds where each row starts, and not the row of each item.
  bool has_splits;
};

/// One level of nesting: how its items divide into rows.
class Partition {
 public:
  Partition(const Frame& frame, RaggedLevel level)
      : values_(frame.input(level.input), "a row partition"), has_splits_(level.has_splits) {}

  void check_order() const {
    for (int64_t index = 0; index < values_.size(); ++index) {
      if (values_[index] < (index > 0 ? values_[index - 1] : 0) || (has_splits_ && values_[0] != 0)) {
        fail(ErrorCode::BadInput, "a row partition must ascend from 0");
      }
    }
  }

  int64_t longest_row() const {
    int64_t longest = 0;
    for (int64_t index = has_splits_ ? 1 : 0; index < values_.size(); ++index) {
      // With splits, MediaPipe gives even empty rows one column.
      longest = has_splits_ ? std::max<int64_t>({longest, values_[index] - values_[index - 1], 1})
                            : std::max(longest, place_of(index).second + 1);
    }
    return longest;
  }

  /// The row and the column.
  std::pair<int64_t, int64_t> place_of(int64_t item) const {
    const int64_t items = has_splits_ && values_.size() > 0 ? values_[values_.size() - 1] : values_.size();
    if (item >= items) fail(ErrorCode::BadInput, "a row partition of {} items leaves some out", items);
    if (!has_splits_) return {values_[item], item - count_below(values_[item])};
    const int64_t row = count_below(item + 1) - 1;
    return {row, item - values_[row]};
  }

 private:
  int64_t count_below(int64_t limit) const {
    int64_t low = 0;
    for (int64_t high = values_.size(); low < high;) {
      const int64_t middle = (low + high) / 2;
      if (values_[middle] < limit) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  IndexList values_;
  bool has_splits_;
};

class RaggedToDense {
 public:
  RaggedToDense(const Graph& graph, const Operator& op)
      : element_size_(copied_element_size(graph, op, input_of(graph, op, kRaggedValuesInput))) {
    require_type(input_of(graph, op, kRaggedShapeInput), {DType::Int32, DType::Int64});
    require_same_type(input_of(graph, op, kRaggedFillerInput), only_output_of(graph, op));
    int input = kFirstPartitionInput;
    for (const std::string& kind : CustomOptions(op.custom_options).strings("row_partition_types")) {
      require_type(input_of(graph, op, input), {DType::Int32, DType::Int64});
      const bool is_first = input == kFirstPartitionInput;
      if (kind == "FIRST_DIM_SIZE" && is_first) {
        has_row_count_ = true;
      } else if (kind == "ROW_SPLITS" || (kind == "VALUE_ROWIDS" && !is_first)) {
        levels_.push_back({input, kind == "ROW_SPLITS"});
      } else {
        fail(ErrorCode::Unsupported, "the row partition type '{}' is not supported at input {}", kind, input);
      }
      ++input;
    }
    if (levels_.empty()) fail(ErrorCode::Damaged, "its options list no row partition");
  }

  void operator()(Frame& frame) const {
    const Shape dense = dense_shape(frame);
    frame.resize_output(0, dense);
    if (dense.count() == 0) return;
    void* const out = frame.output_data(0);
    fill_elements(out, frame.input(kRaggedFillerInput).data, dense.count(), element_size_);
    const TensorView& values = frame.input(kRaggedValuesInput);
    const int64_t value_bytes = values.shape.count(1, values.shape.rank()) * element_size_;
    for (int64_t value = 0; value < values.shape[0]; ++value) {
      const int64_t position = dense_position(frame, dense, value);
      if (position < 0) continue;
      std::memcpy(bytes_at(out, position * element_size_), bytes_at(values.data, value * value_bytes),
                  value_bytes);
    }
  }

 private:
  Shape dense_shape(const Frame& frame) const {
    const TensorView& first = frame.input(kFirstPartitionInput);
    const Shape& values = frame.input(kRaggedValuesInput).shape;
    if (values.rank() == 0 || frame.input(kRaggedFillerInput).shape.count() != 1) {
      fail(ErrorCode::Damaged, "the values must be a list, and the filler one value");
    }
    Shape dense;
    dense.push_back(has_row_count_ ? IndexList(first, "the number of rows", 1)[0] : first.shape.count() - 1);
    for (const RaggedLevel level : levels_) {
      const Partition partition(frame, level);
      partition.check_order();
      dense.push_back(partition.longest_row());
    }
    for (int axis = 1; axis < values.rank(); ++axis) dense.push_back(values[axis]);

    // A scalar, or a negative dimension, leaves the size to the data.
    const TensorView& wanted = frame.input(kRaggedShapeInput);
    if (wanted.shape.rank() == 0) return dense;
    const IndexList sizes(wanted, "the dense shape", dense.rank());
    Shape chosen;
    for (int axis = 0; axis < dense.rank(); ++axis) {
      chosen.push_back(axis <= std::ssize(levels_) && sizes[axis] >= 0 ? sizes[axis] : dense[axis]);
    }
    return chosen;
  }

  /// In elements, or -1 for a value that is cut off.
  int64_t dense_position(const Frame& frame, const Shape& dense, int64_t value) const {
    const auto strides = strides_of(dense);
    int64_t position = 0;
    int64_t item = value;
    for (auto axis = static_cast<int>(levels_.size()); axis > 0; --axis) {
      const auto [row, column] = Partition(frame, levels_[axis - 1]).place_of(item);
      if (column >= dense[axis]) return -1;
      position += column * strides[axis];
      item = row;
    }
    return item < dense[0] ? position + item * strides[0] : -1;
  }

  int64_t element_size_;
  /// The first partition input holds the number of rows, and is no level.
  bool has_row_count_ = false;
  std::vector<RaggedLevel> levels_;
};

}  // namespace

Kernel make_ragged_to_dense(const Graph& graph, const Operator& op) { return RaggedToDense(graph, op); }

}  // namespace textlite::operators
