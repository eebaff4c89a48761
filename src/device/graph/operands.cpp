#include "device/graph/operands.h"

#include <algorithm>
#include <bit>

#include "device/base/error.h"

namespace textlite {
namespace {

/// One entry of a STRIDED_SLICE that concerns one axis of the input.
struct SliceEntry {
  int64_t begin;
  int64_t end;
  int64_t step;
  bool from_start;
  bool to_end;
  bool end_is_offset;
};

AxisRange clamped_range(const SliceEntry& entry, int64_t size) {
  if (entry.step == 0) fail(ErrorCode::Damaged, "a stride is 0");
  const bool forward = entry.step > 0;
  const int64_t low = forward ? 0 : -1;
  const int64_t high = low + size;
  const auto resolve = [&](int64_t index) { return std::clamp(index < 0 ? index + size : index, low, high); };

  int64_t first = forward ? low : high;
  int64_t end = forward ? high : low;
  if (!entry.from_start) first = resolve(entry.begin);
  if (!entry.to_end) end = resolve(entry.end_is_offset ? first + entry.end : entry.end);
  const int64_t distance = std::max<int64_t>(forward ? end - first : first - end, 0);
  const int64_t count = (distance + std::abs(entry.step) - 1) / std::abs(entry.step);
  return {count > 0 ? first : 0, count > 1 ? entry.step : 1, count};
}

AxisRange single_index(const SliceEntry& entry, int64_t size) {
  const int64_t index = entry.from_start ? 0 : entry.begin;
  if (index < -size || index >= size) {
    fail(ErrorCode::Damaged, "index {} is out of range for a dimension of {}", index, size);
  }
  return {index < 0 ? index + size : index, 1, 1};
}

WindowAxis slide_window(int64_t input, int64_t filter, int64_t stride, int64_t dilation, Padding padding) {
  if (filter < 1 || stride < 1 || dilation < 1) {
    fail(ErrorCode::Damaged, "the filter size ({}), stride ({}) and dilation ({}) must be positive", filter,
         stride, dilation);
  }
  const int64_t reach = (filter - 1) * dilation + 1;
  const int64_t starts = padding == Padding::Same ? input : std::max<int64_t>(input - reach + 1, 0);
  const int64_t output = (starts + stride - 1) / stride;
  // An odd amount of padding puts its extra position at the end.
  const int64_t total_padding = std::max<int64_t>((output - 1) * stride + reach - input, 0);
  return {input, filter, stride, dilation, output, total_padding / 2};
}

}  // namespace

IndexList::IndexList(const TensorView& tensor, std::string_view role, std::optional<int64_t> size)
    : data_(tensor.data), size_(tensor.shape.count()), is_wide_(tensor.type == DType::Int64), role_(role) {
  if (tensor.type != DType::Int32 && !is_wide_) {
    fail(ErrorCode::Damaged, "{} must be int32 or int64, not {}", role, name_of(tensor.type));
  }
  if (tensor.bytes < size_ * (is_wide_ ? sizeof(int64_t) : sizeof(int32_t))) {
    fail(ErrorCode::Damaged, "{} holds {} bytes, too few for {} values", role, tensor.bytes, size_);
  }
  if (size && size_ != size) fail(ErrorCode::Damaged, "{} must have {} values, not {}", role, *size, size_);
}

int64_t IndexList::operator[](int64_t index) const {
  constexpr int64_t kLimit = int64_t{1} << 32;
  return is_wide_ ? std::clamp(static_cast<const int64_t*>(data_)[index], -kLimit, kLimit)
                  : static_cast<const int32_t*>(data_)[index];
}

Shape IndexList::to_shape() const {
  Shape shape;
  for (int64_t index = 0; index < size_; ++index) {
    const int64_t dimension = (*this)[index];
    if (dimension < 0) fail(ErrorCode::Damaged, "{} holds the negative size {}", role_, dimension);
    shape.push_back(dimension);
  }
  return shape;
}

int resolve_axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank)
    fail(ErrorCode::Damaged, "axis {} is out of range for rank {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

int resolve_axis(const TensorView& axis, int rank) {
  return resolve_axis(IndexList(axis, "the axis", 1)[0], rank);
}

AxisSet resolve_axes(const TensorView& axes, int rank) {
  const IndexList list(axes, "the list of axes");
  AxisSet set;
  // LiteRT takes any axes for a scalar.
  for (int64_t index = 0; rank > 0 && index < list.size(); ++index)
    set[resolve_axis(list[index], rank)] = true;
  return set;
}

Shape broadcast_shapes(const Shape& left, const Shape& right) {
  const bool left_is_longer = left.rank() >= right.rank();
  Shape result = left_is_longer ? left : right;
  const Shape& shorter = left_is_longer ? right : left;
  for (int axis = -shorter.rank(); axis < 0; ++axis) {
    if (result[axis] == 1) {
      result[axis] = shorter[axis];
    } else if (shorter[axis] != 1 && shorter[axis] != result[axis]) {
      fail(ErrorCode::Damaged, "the shapes {} and {} do not broadcast", left.to_string(), right.to_string());
    }
  }
  return result;
}

GatherAxes resolve_gather_axes(const Shape& table, const Shape& ids, const Options& options) {
  const int axis = resolve_axis(options.axis, table.rank());
  const int batch_dims = options.batch_dims < 0 ? options.batch_dims + ids.rank() : options.batch_dims;
  if (batch_dims < 0 || batch_dims > axis || batch_dims > ids.rank() ||
      !std::equal(ids.begin(), ids.begin() + batch_dims, table.begin())) {
    fail(ErrorCode::Damaged, "batch_dims {} does not fit axis {} of the table {} and the ids {}",
         options.batch_dims, axis, table.to_string(), ids.to_string());
  }
  return {axis, batch_dims};
}

SliceRanges resolve_slice(const Shape& input, const TensorView& begin, const TensorView& size) {
  const IndexList firsts(begin, "the slice's start", input.rank());
  const IndexList counts(size, "the slice's size", input.rank());
  SliceRanges slice;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const int64_t first = firsts[axis];
    const int64_t count = counts[axis] == -1 ? input[axis] - first : counts[axis];
    if (first < 0 || count < 0 || first + count > input[axis]) {
      fail(ErrorCode::Damaged, "a slice of size {} from {} does not fit axis {} of {}", counts[axis], first,
           axis, input.to_string());
    }
    slice.ranges[axis] = {first, 1, count};
    slice.output.push_back(count);
  }
  return slice;
}

SliceRanges resolve_strided_slice(const Shape& input, const TensorView& begin, const TensorView& end,
                                  const TensorView& strides, const Options& options) {
  const IndexList begins(begin, "the slice's start");
  const IndexList ends(end, "the slice's end", begins.size());
  const IndexList steps(strides, "the list of strides", begins.size());
  const int entries = static_cast<int>(std::min<int64_t>(begins.size(), 31));
  const uint32_t used = (1U << entries) - 1;
  const uint32_t ellipses = options.ellipsis_mask & used;
  const uint32_t new_axes = options.new_axis_mask & used & ~ellipses;
  const int64_t unnamed_axes = input.rank() - (begins.size() - std::popcount(ellipses | new_axes));
  if (unnamed_axes < 0 || entries != begins.size() || std::popcount(ellipses) > 1) {
    fail(ErrorCode::Damaged, "a slice of {} entries does not fit the shape {}", begins.size(),
         input.to_string());
  }

  SliceRanges slice;
  int axis = 0;
  const auto take_whole_axes_until = [&](int64_t end_axis) {
    for (; axis < end_axis; ++axis) {
      slice.ranges[axis] = {0, 1, input[axis]};
      slice.output.push_back(input[axis]);
    }
  };
  for (int index = 0; index < entries; ++index) {
    const auto is_in = [index](uint32_t mask) { return ((mask >> index) & 1U) != 0; };
    const SliceEntry entry{
        begins[index],           ends[index],          steps[index], is_in(options.begin_mask),
        is_in(options.end_mask), options.end_is_offset};
    if (is_in(ellipses)) {
      take_whole_axes_until(axis + unnamed_axes);
    } else if (is_in(new_axes)) {
      slice.output.push_back(1);
    } else if (is_in(options.shrink_axis_mask)) {
      slice.ranges[axis] = single_index(entry, input[axis]);
      ++axis;
    } else {
      slice.ranges[axis] = clamped_range(entry, input[axis]);
      slice.output.push_back(slice.ranges[axis++].count);
    }
  }
  take_whole_axes_until(input.rank());
  return slice;
}

int64_t WindowAxis::taps_before(int64_t output_position, int64_t input_position) const {
  const int64_t distance = input_position - position(output_position, 0);
  return std::clamp<int64_t>((distance + dilation - 1) / dilation, 0, filter);
}

Window window_over(const Shape& image, int32_t filter_height, int32_t filter_width, const Options& options) {
  if (options.padding != Padding::Same && options.padding != Padding::Valid) {
    fail(ErrorCode::Damaged, "padding {} is neither SAME nor VALID", static_cast<int>(options.padding));
  }
  return {
      slide_window(image[1], filter_height, options.stride_height, options.dilation_height, options.padding),
      slide_window(image[2], filter_width, options.stride_width, options.dilation_width, options.padding)};
}

}  // namespace textlite
