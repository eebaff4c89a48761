#include "tools/train/trainers.h"

#include <cmath>

#include "device/base/error.h"
#include "device/tasks/session.h"

namespace textlite::train {

Rows rows_to_check(const Corpus& corpus) {
  constexpr size_t kRowsChecked = 32;
  Rows rows;
  for (size_t row = 0; row < corpus.texts.size(); row += corpus.texts.size() / kRowsChecked + 1)
    rows.push_back(row);
  return rows;
}

void check_trained_file(const Bytes& file, const Corpus& corpus, const HeldOut& expected) {
  constexpr float kScoreTolerance = 1e-3F;
  const std::vector<float> scores =
      Objective(corpus).scores(expected, {.offsets = std::vector<float>(corpus.names.size())});
  Session session(Model::from_bytes(file));
  for (size_t i = 0; i < expected.rows.size(); ++i) {
    const std::vector<float> got = session.predict({.text = corpus.texts[expected.rows[i]]}).scores;
    for (size_t label = 0; label < corpus.names.size(); ++label) {
      const float wanted = scores[i * corpus.names.size() + label];
      if (std::abs(got.at(label) - wanted) <= kScoreTolerance) continue;
      fail(ErrorCode::CheckFailed,
           "the file scores '{:.40}' {} where training gave {}, so nothing was written; please report this",
           corpus.texts[expected.rows[i]], got[label], wanted);
    }
  }
}

}  // namespace textlite::train
