#include "device/graph/slice.h"

#include <algorithm>
#include <bit>

#include "device/base/error.h"
#include "device/graph/operands.h"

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

}  // namespace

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

}  // namespace textlite
