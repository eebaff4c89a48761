// The built-in language model for C++; see <textlite/langid.h>.
//
//     textlite::langid::load().identify_language("Bonjour tout le monde")[0].label;
#ifndef TEXTLITE_LANGID_HPP
#define TEXTLITE_LANGID_HPP

#include <textlite/langid.h>

#include <textlite/textlite.hpp>

namespace textlite {
inline namespace v1 {
namespace langid {

inline Model load() {
  textlite_model* model = nullptr;
  detail::check(textlite_langid_load(&model));
  return Model(model);
}

}  // namespace langid
}  // namespace v1
}  // namespace textlite

#endif
