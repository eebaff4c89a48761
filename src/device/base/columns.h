#pragma once

namespace textlite {

/// Stands between the cells in the text for a classifier that was trained on several columns. It is ASCII's
/// unit separator. A text with fewer cells fills the last columns.
inline constexpr char kColumnSeparator = '\x1F';

}  // namespace textlite
