// An index file, searched, changed and written again.

#include "device/search/index.h"

#include <cstring>

#include "device/base/mapped_file.h"
#include "harness.h"

namespace textlite::fuzz {
namespace {

/// A hostile file would have the right checksum.
Bytes with_fitting_checksum(const Bytes& input) {
  std::vector<char> bytes(input.text().begin(), input.text().end());
  if (bytes.size() < sizeof(uint64_t)) return input;
  const size_t size = bytes.size() - sizeof(uint64_t);
  const uint64_t checksum = search::checksum_of({bytes.data(), size});
  std::memcpy(bytes.data() + size, &checksum, sizeof checksum);
  return Bytes::own(std::move(bytes));
}

void search_every_way(const search::SearchIndex& index, Session& session) {
  using search::SearchMode;
  for (const SearchMode mode : {SearchMode::Keywords, SearchMode::Hybrid}) {
    const search::SearchOptions options{.top_k = 0, .mode = mode, .unit = search::OffsetUnit::Utf16};
    for (const search::SearchHit& hit : index.search(session, "good films, Zoë 中文 xk49", options).hits)
      touch(hit.text);
  }
}

}  // namespace

bool use_index(const Bytes& input) {
  static Session session(Model::from_bytes(map_file(INDEX_MODEL)));
  search::SearchIndex index(with_fitting_checksum(input), session.model());
  const bool answers = succeeds([&] { search_every_way(index, session); });
  succeeds([&] { index.ids(); });
  const std::string_view gone[] = {"good", "absent"};
  index.remove(gone);
  const search::SearchDocument added[] = {{"code", "Bad", "This is the xk49 movie"}};
  Reporter silent;
  index.add(session, added, silent);
  search_every_way(index, session);
  // Writing makes the terms anew, and so takes any bytes through the stemmers.
  search_every_way(search::SearchIndex(index.contents(), session.model()), session);
  return answers;
}

}  // namespace textlite::fuzz
