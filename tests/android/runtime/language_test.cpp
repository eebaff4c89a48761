#include <algorithm>
#include <random>
#include <thread>

#include "android/runtime/language/character_tables.h"
#include "android/runtime/language/file.h"
#include "android/runtime/language/identifier.h"
#include "android/runtime/real_files.h"
#include "device/base/error.h"
#include "device/base/utf8.h"

namespace textlite::android {
namespace {

class RealModelsLanguage : public RealFiles {
 protected:
  enum Column { kModel, kBest = 3, kFirstLanguage, kText = 10 };

  static std::vector<int> scripts_of(const std::string& version) {
    std::vector<int> scripts(0x200000, CharacterTables::kUnknownScript);
    for (const Cells& row : rows_of(version + "/script_ranges.tsv")) {
      std::fill(&scripts[code_point(row[0])], &scripts[code_point(row[1]) + 1], std::stoi(row[2]));
    }
    return scripts;
  }

  static int code_point(const std::string& hexadecimal) { return std::stoi(hexadecimal, nullptr, 16); }

  static std::vector<Cells> rows_for(const std::string& model,
                                     const std::string& table = "lang_id_expected.tsv") {
    std::vector<Cells> rows = rows_of(table);
    std::erase_if(rows, [&](const Cells& row) { return row[kModel] != model; });
    return rows;
  }

  /// Android 10 breaks ties by the language's code and not its index, so with it tied languages may swap.
  static void expect_rows(const std::vector<Cells>& rows, size_t count, bool ties_may_swap) {
    ASSERT_EQ(rows.size(), count);
    const LangIdModel identifier(file(rows[0][kModel]));
    LangIdModel::Scratch scratch;
    for (const Cells& row : rows) {
      SCOPED_TRACE(row[kText]);
      EXPECT_EQ(identifier.identify(row[kText], scratch), row[kBest]);
      std::vector<LanguageGuess> guesses = identifier.rank(row[kText], scratch);
      ASSERT_EQ(guesses.empty(), row[kFirstLanguage] == kUndetermined);
      if (ties_may_swap) {
        std::ranges::sort(guesses, {}, [&](const LanguageGuess& guess) {
          return std::pair(-guess.probability, identifier.languages()[guess.language]);
        });
      }
      for (size_t place = 0; place < 3 && !guesses.empty(); ++place) {
        EXPECT_EQ(identifier.languages()[guesses[place].language], row[kFirstLanguage + 2 * place]);
        EXPECT_EQ(guesses[place].probability, std::stof(row[kFirstLanguage + 2 * place + 1]));
      }
    }
  }
};

TEST_F(RealModelsLanguage, Android15GivesEveryDigit) {
  expect_rows(rows_for("android15/lang_id.model"), 400, false);
}

TEST_F(RealModelsLanguage, Android10GivesEveryDigitWhereItsScriptsAreTheSame) {
  const std::vector<int> old_scripts = scripts_of("android10");
  const std::vector<int> new_scripts = scripts_of("android15");
  std::vector<Cells> rows = rows_for("android10/lang_id.model");
  std::erase_if(rows, [&](const Cells& row) {
    for (size_t position = 0; position < row[kText].size();) {
      const char32_t character = utf8::next(row[kText], position);
      if (old_scripts[character] != new_scripts[character]) return true;
    }
    return false;
  });
  expect_rows(rows, 396, true);
}

TEST_F(RealModelsLanguage, MixedTypesGiveEveryDigit) {
  expect_rows(rows_for("synthetic/lang_id_mixed.model", "synthetic/lang_id_mixed_expected.tsv"), 97, true);
}

TEST_F(RealModelsLanguage, CharacterTablesAreAndroids) {
  const std::vector<int> scripts = scripts_of("android15");
  std::vector<int> case_distances(scripts.size());
  for (const Cells& row : rows_of("lowercase_map.tsv"))
    case_distances[code_point(row[0])] = code_point(row[1]) - code_point(row[0]);
  const CharacterTables& tables = CharacterTables::get();
  for (char32_t character = 0; character < scripts.size(); ++character) {
    if (tables.script(character) == scripts[character] &&
        scripts[character] < CharacterTables::kScriptCount &&
        tables.lower_case(character) == character + case_distances[character]) {
      continue;
    }
    FAIL() << "code point " << static_cast<int>(character);
  }
}

TEST_F(RealModelsLanguage, ThreadsShareOneModel) {
  const LangIdModel identifier(file("android15/lang_id.model"));
  const std::vector<Cells> rows = rows_for("android15/lang_id.model");
  const auto check_all = [&] {
    LangIdModel::Scratch scratch;
    for (const Cells& row : rows) {
      EXPECT_EQ(identifier.identify(row[kText], scratch), row[kBest]);
    }
  };
  std::thread other(check_all);
  check_all();
  other.join();
}

TEST_F(RealModelsLanguage, AnyBytesAreText) {
  const LangIdModel identifier(file("android15/lang_id.model"));
  std::mt19937 random(7);
  for (int round = 0; round < 2000; ++round) {
    std::string text(random() % 24, ' ');
    for (char& byte : text)
      byte = static_cast<char>(random() % 3 == 0 ? "a \xC8\xBA"[random() % 4] : random());
    LangIdModel::Scratch scratch;  // no larger than this text needs
    float total = 0;
    for (const LanguageGuess& guess : identifier.rank(text, scratch)) total += guess.probability;
    ASSERT_NEAR(total, scratch.words.letter_bytes() < 3 ? 0 : 1, 1e-4);
  }
}

TEST_F(RealModelsLanguage, EveryCutIsRefused) {
  const Bytes whole = file("synthetic/lang_id_mixed.model");
  // The last bytes of a FlatBuffer may be padding.
  for (size_t size = 0; size + 8 < whole.size(); size += 7) {
    EXPECT_THROW(LangIdModel(Bytes::copy(whole.text().substr(0, size))), Error) << size;
  }
}

TEST_F(RealModelsLanguage, DamageIsRefusedOrHarmless) {
  std::mt19937 random(7);
  // The first has a checksum, which refuses nearly all. The second lets damage reach every other check.
  for (const auto& [name, rounds] :
       {std::pair("android15/lang_id.model", 200), {"synthetic/lang_id_mixed.model", 4000}}) {
    const Bytes whole = file(name);
    int refused = 0;
    for (int round = 0; round < rounds; ++round) {
      std::string bytes(whole.text());
      for (int count = 0; count <= round % 4; ++count) bytes[random() % bytes.size()] ^= 1 << random() % 8;
      try {
        const LangIdModel identifier(Bytes::copy(bytes));
        LangIdModel::Scratch scratch;
        EXPECT_EQ(identifier.rank("Ελλάδα, Россия and 日本のカメラ", scratch).size(),
                  identifier.languages().size());
      } catch (const Error&) {
        ++refused;
      }
    }
    EXPECT_GE(refused, LanguageFile(whole).root->checksum() ? rounds - 1 : rounds / 20);
  }
}

}  // namespace
}  // namespace textlite::android
