#include "android/runtime/layout.h"

#include "device/base/error.h"

namespace textlite::android {
namespace {

using Kind = FieldLayout::Kind;

constexpr FieldLayout kUnknown;
constexpr FieldLayout kByte{Kind::Number, 1};
constexpr FieldLayout kWord{Kind::Number, 4};  // an integer, an enumeration or a float
constexpr FieldLayout kLong{Kind::Number, 8};
constexpr FieldLayout kBytes{Kind::Numbers, 1, 1};
constexpr FieldLayout kHalves{Kind::Numbers, 2, 2};
constexpr FieldLayout kWords{Kind::Numbers, 4, 4};
constexpr FieldLayout kLongs{Kind::Numbers, 8, 16};
constexpr FieldLayout kInnerFile{Kind::Numbers, 1, 16};
constexpr FieldLayout kText{Kind::Text};
constexpr FieldLayout kTexts{Kind::Texts};

template <int kCount>
constexpr FieldLayout one(const FieldLayout (&fields)[kCount]) {
  return {Kind::Table, 0, 0, fields, kCount};
}

template <int kCount>
constexpr FieldLayout many(const FieldLayout (&fields)[kCount]) {
  return {Kind::Tables, 0, 0, fields, kCount};
}

// The language identifier. The code that reads a field names it.
constexpr FieldLayout kParameter[] = {kText, kText};
constexpr FieldLayout kInput[] = {kText, kText, kText, kInnerFile};
constexpr FieldLayout kLanguageRoot[] = {many(kParameter), many(kInput), kWord};
constexpr FieldLayout kMatrix[] = {kWord, kWord, kByte, kWords, kBytes, kHalves};
constexpr FieldLayout kEmbedding[] = {one(kMatrix), kWord};
constexpr FieldLayout kLayer[] = {one(kMatrix), one(kMatrix)};
constexpr FieldLayout kNetworkRoot[] = {many(kEmbedding), many(kLayer)};

// The annotator's networks.
constexpr FieldLayout kNamedNumber[] = {kText, kWord};
constexpr FieldLayout kRange[] = {kWord, kWord, kWord, kWord};
constexpr FieldLayout kSpanFeatures[] = {kByte, kWord, kWord, kWord, kWord, kByte, kByte, kByte};
// clang-format off
constexpr FieldLayout kFeatures[] = {
    /*  0 */ kWord, kWord, kWord, kWord, kWord, kWords, kWord, kByte, kByte, kByte,
    /* 10 */ kTexts, kByte, kByte, kByte, kTexts, kWord, kByte, kByte, many(kRange), kWord,
    /* 20 */ kByte, many(kRange), many(kRange), kWord, kWord, kWord, kByte, kWords, one(kSpanFeatures), kTexts,
    /* 30 */ kByte, kByte};
// clang-format on
constexpr FieldLayout kSelection[] = {kByte, kWord, kWord, kByte};
constexpr FieldLayout kClassification[] = {kWord, kWord, kWord, kWord};
constexpr FieldLayout kTriggering[] = {kWord, kWord, kText, kText, kWord, kWord, kUnknown, many(kNamedNumber),
                                       kWord, kWord, kWord};
constexpr FieldLayout kMask[] = {kByte, kLongs, kWord, kWord};

// Its rules.
constexpr FieldLayout kCompressed[] = {kBytes, kWord};
constexpr FieldLayout kChecks[] = {kByte, kWord};
constexpr FieldLayout kEntityField[] = {many(kNamedNumber)};
constexpr FieldLayout kNormalization[] = {kWord};
constexpr FieldLayout kGroup[] = {kByte, one(kEntityField), kText, one(kNormalization)};
constexpr FieldLayout kPattern[] = {kText,        kText,        kWord, kWord, kWord, kByte, one(kCompressed),
                                    one(kChecks), many(kGroup), kText};
constexpr FieldLayout kPatterns[] = {many(kPattern), kByte, kTexts};
constexpr FieldLayout kDatePattern[] = {kText, kWords, one(kCompressed)};
constexpr FieldLayout kDateRule[] = {many(kDatePattern), kWords, kWord, kWord, kWord, kWord};
constexpr FieldLayout kDateWord[] = {kWord, kText, kWords, one(kCompressed)};
constexpr FieldLayout kDates[] = {kTexts, many(kDateRule), many(kDateWord), kByte,
                                  kWords, kByte,           kByte,           kByte};
constexpr FieldLayout kNumbers[] = {kByte,  kWord, kWord, kWord,  kWord, kWords, kWords, kWords,
                                    kWords, kByte, kText, kWords, kWord, kWord,  kWord,  kWord};
constexpr FieldLayout kDurations[] = {kByte,  kWord,  kWord,  kWord,  kWord,  kTexts, kTexts, kTexts,
                                      kTexts, kTexts, kTexts, kTexts, kWords, kByte,  kByte};
constexpr FieldLayout kHidden[] = {kTexts, kTexts, kTexts};
constexpr FieldLayout kConflicts[] = {kByte, kByte};

// What only Android uses: menu actions and their translations, contacts, amounts of money.
constexpr FieldLayout kThreeTexts[] = {kText, kText, kText};
constexpr FieldLayout kOldExtra[] = {kText, kWord, kText, kByte, kWord};
constexpr FieldLayout kOldCondition[] = {kWord, kText, kWord, kLong};
constexpr FieldLayout kOldIntent[] = {kText, kText, kText, many(kOldExtra), kWords, many(kOldCondition)};
constexpr FieldLayout kOldAction[] = {many(kThreeTexts), one(kOldIntent)};
constexpr FieldLayout kOldMenu[] = {kText, many(kOldAction)};
constexpr FieldLayout kOldActions[] = {many(kOldMenu)};
constexpr FieldLayout kAction[] = {kText, kBytes, one(kCompressed)};
constexpr FieldLayout kActions[] = {many(kAction), kByte};
constexpr FieldLayout kTranslation[] = {kWords, kText, one(kCompressed)};
constexpr FieldLayout kMessage[] = {kText, many(kTranslation)};
constexpr FieldLayout kMessages[] = {many(kThreeTexts), many(kMessage), kBytes};
constexpr FieldLayout kContacts[] = {kByte, kText, kWord};
constexpr FieldLayout kMoney[] = {kWords, many(kNamedNumber)};
constexpr FieldLayout kBackOff[] = {kWord, kWord, kWord};
constexpr FieldLayout kTranslate[] = {kByte, kWord, kWord, kWord, one(kBackOff), kWord};

// clang-format off
constexpr FieldLayout kAnnotatorRoot[] = {
    /*  0 */ kText, kWord, kText, one(kFeatures), one(kFeatures),
    /*  5 */ kInnerFile, kInnerFile, kInnerFile, one(kSelection), one(kClassification),
    /* 10 */ one(kPatterns), one(kDates), one(kTriggering), kWord, kByte,
    /* 15 */ one(kHidden), one(kOldActions), one(kActions), one(kMessages), kInnerFile,
    /* 20 */ one(kNumbers), one(kDurations), kText, one(kMask), kUnknown,
    /* 25 */ one(kContacts), one(kMoney), one(kTranslate), kUnknown, one(kConflicts)};
// clang-format on

/// Visits fields and counts their bytes. Offsets may lead to the same data many times, so it has a budget.
class LayoutWalk {
 public:
  explicit LayoutWalk(size_t budget) : budget_(budget) {}
  size_t bytes() const { return bytes_; }

  void visit_field(const FlatTable& table, int number, const FieldLayout& layout) {
    if (!table.has(number)) return;
    switch (layout.kind) {
      case Kind::Number:
        return count(table.number_bytes(number, layout.width).size());
      case Kind::Numbers:
        return count(table.vector_bytes(number, layout.width).size());
      case Kind::Text:
        return count(table.text(number).size());
      case Kind::Texts:
        for (const std::string_view text : table.texts(number)) count(kOffsetBytes + text.size());
        return;
      case Kind::Table:
        return visit_table(table.table(number), layout);
      case Kind::Tables:
        for (const FlatTable& element : table.tables(number)) visit_table(element, layout);
        return;
      case Kind::Unknown:
        return;
    }
  }

 private:
  static constexpr size_t kOffsetBytes = 4;

  void visit_table(const FlatTable& table, const FieldLayout& layout) {
    count(kOffsetBytes);
    for (int number = 0; number < layout.field_count; ++number)
      visit_field(table, number, layout.fields[number]);
  }

  void count(size_t bytes) {
    bytes_ += bytes;
    if (bytes_ > budget_)
      fail(ErrorCode::Damaged, "its tables repeat far beyond its size; get the file again");
  }

  size_t budget_;
  size_t bytes_ = 0;
};

}  // namespace

constexpr FileLayout kLanguageFile{"SM00", "an Android language identifier (lang_id.model)",
                                   one(kLanguageRoot)};
constexpr FileLayout kLanguageNetworkFile{"NS00", "a language identifier's network", one(kNetworkRoot)};
constexpr FileLayout kAnnotatorFile{"TC2 ", "an Android annotator (textclassifier.*.model)",
                                    one(kAnnotatorRoot)};

const FieldLayout& FieldLayout::field(int number) const {
  return number < field_count ? fields[number] : kUnknown;
}

CheckedFile check_layout(const FileLayout& layout, std::span<const uint8_t> file) {
  if (!starts_as(layout, file)) {
    for (const FileLayout* other : {&kLanguageFile, &kAnnotatorFile}) {
      if (starts_as(*other, file)) {
        fail(ErrorCode::BadInput, "it is {}, not {}", other->description, layout.description);
      }
    }
    fail(ErrorCode::BadInput, "it is not {}", layout.description);
  }
  constexpr size_t kLargestFile = size_t{256} << 20;  // Android's own are under 1 MB
  if (file.size() > kLargestFile) {
    fail(ErrorCode::TooLarge, "it has {} bytes, past the limit of {} MiB; get the file again", file.size(),
         kLargestFile >> 20);
  }
  constexpr size_t kMostRepeats = 8;
  CheckedFile checked{FlatTable::root_of(file)};
  LayoutWalk walk(kMostRepeats * file.size());
  for (int number = 0; number < layout.root.field_count; ++number) {
    const size_t before = walk.bytes();
    walk.visit_field(checked.root, number, layout.root.fields[number]);
    checked.field_bytes.push_back(walk.bytes() - before);
  }
  return checked;
}

}  // namespace textlite::android
