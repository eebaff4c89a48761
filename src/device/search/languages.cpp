#include "device/search/languages.h"

#include <algorithm>
#include <string>
#include <unordered_map>
#include <vector>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/search/words.h"

namespace textlite::search {
namespace {

struct StemmedLanguage {
  const char* code;
  const char* snowball_name;
  std::string_view function_words;
};

constexpr StemmedLanguage kStemmedLanguages[kLanguageCount] = {
    {"none", "none", ""},
    {"en", "english",
     "a about am an and are as at be been being but by can could did do does for from had has have he "
     "her his how i if in into is it its me my no not of on or our s she should so such t than that "
     "the their them then there these they this those to was we were what when where which who whom "
     "whose why will with would you your"},
    {"ar", "arabic",
     "في من على إلى عن مع أن إن هذا هذه ذلك التي الذي ما لا هو هي "
     "كان أو كل كيف هل"},
    {"ca", "catalan",
     "a al amb aquest aquesta com d de del dels el els en es és hi i l la les més no per però que què "
     "s un una va"},
    {"da", "danish",
     "af at blev de den der det efter en er et for fra har hvad hvordan i ikke jeg kan med mig noget "
     "og om op på sig som til ud var være"},
    {"de", "german",
     "aber als am an auch auf aus bei das dass dem den der des die ein eine einem einen einer es für "
     "hat ich im in ist kann mein meine mit nach nicht oder sich sie sind und vom von war was wenn "
     "werden wie wir wird wo zu zum zur"},
    {"el", "greek",
     "από για δεν είναι η θα και με μια να ο οι που πώς σε στη στην στο τα τη την της τι το τον του "
     "των"},
    {"es", "spanish",
     "a al como cómo con cuál de del dónde el en es esta este está ha la las lo los más me mi no o "
     "para pero por que qué se son su sus un una y"},
    {"eu", "basque",
     "baina bat batean bere da dago dira ditu du dute edo ere eta ez hau hori izan nola zen zer zuen"},
    {"fi", "finnish",
     "ei että hän ja jos joka kanssa kuin kun mikä minä miten mitä mutta myös niin ole oli on ovat se "
     "sen sekä tai tämä"},
    {"fr", "french",
     "à au aux avec c ce ces cette comment d dans de des du elle en est et il j je l la le les ma mes "
     "mon n ne nous on ou où par pas pour qu que quel quelle qui s sa se ses son sont sur un une vous"},
    {"ga", "irish",
     "a ach ag agus an ar atá bhfuil bhí chun do go i is le leis mar na ní nó sa sé seo sin tá"},
    {"hi", "hindi",
     "इस एक और का कि की के कैसे को क्या था नहीं ने पर भी में यह "
     "लिए से है हैं"},
    {"hu", "hungarian", "a az csak de egy el és ez ha hogy hogyan is már meg még mi mint nem vagy van volt"},
    {"hy", "armenian",
     "այդ այն այս բայց է են եւ էր թե ինչ իր կամ համար հետ մեջ մի "
     "որ ու"},
    {"id", "indonesian",
     "ada adalah akan apa atau bagaimana dalam dan dari dengan di ini itu juga ke oleh pada saya tidak "
     "untuk yang"},
    {"it", "italian",
     "a al alla che come con da dei del della delle di e è gli ha i il in l la le lo ma mio nel nella "
     "non o per più si sono su un una"},
    {"lt", "lithuanian", "apie ar arba aš bet buvo į ir iš jis kad kaip kas nuo o savo su tai yra"},
    {"ne", "nepali",
     "अनि एक का कि के को गरेको गर्न छ छन् छैन तथा त्यो थियो पनि "
     "भएको भने मा यो र लागि हो"},
    {"nl", "dutch",
     "aan als bij dat de die dit door een en er het hoe ik in is kan maar met mijn naar niet of om ook "
     "op te uit van voor wat worden wordt zijn"},
    {"no", "norwegian",
     "å at av ble de den der det en er et etter for fra har hva hvordan i ikke jeg kan med meg noe og "
     "om opp på seg som til ut var være"},
    {"pt", "portuguese",
     "a à ao as com como da das de do dos e é em eu foi mais mas meu minha na não no o os ou para por "
     "qual que são se seu sua um uma"},
    {"ro", "romanian",
     "a al au că care ce cu cum de din este fost în la mai nu o pe pentru sau să se şi și sunt un"},
    {"ru", "russian",
     "а был в вы где для до его если же за и из или к как когда мой на не но о он от по при с то у что "
     "это я"},
    {"sr", "serbian",
     "ali bi da do i ili iz je kako kao koja koji na ne od sa se su što u za али би да до и или из је "
     "како као која који на не од са се су што у за"},
    {"sv", "swedish",
     "är att av de den det en ett för från har hur i inte jag kan med men och om på sig som till vad "
     "var"},
    {"ta", "tamil",
     "அது அந்த அல்லது அவர் ஆனால் இது இந்த இல்லை உள்ள என்ற என்று "
     "என்ன எப்படி ஒரு நான் மற்றும் மேலும்"},
    {"tr", "turkish",
     "ama ben bir bu çok da daha de en gibi her için ile mi mı nasıl ne o olan olarak ve veya"},
    {"yi", "yiddish",
     "און איז איך אין דאס די דער דעם זיך זיי מיט ניט נישט ער פאר "
     "פון צו וואס"},
};

using FunctionWords = std::unordered_map<std::string_view, LanguageSet>;

const FunctionWords::value_type* find_function_word(std::string_view word) {
  static const FunctionWords kWords = [] {
    FunctionWords words;
    for (StemLanguage language = 0; language < kLanguageCount; ++language) {
      for (std::string_view rest = kStemmedLanguages[language].function_words; !rest.empty();) {
        const std::string_view first = rest.substr(0, rest.find(' '));
        words[first] |= LanguageSet{1} << language;
        rest.remove_prefix(std::min(first.size() + 1, rest.size()));
      }
    }
    return words;
  }();
  const auto found = kWords.find(word);
  return found == kWords.end() ? nullptr : &*found;
}

}  // namespace

StemLanguage language_named(std::string_view name) {
  std::string wanted = utf8::fold_case(name.substr(0, name.find_first_of("-_")));
  if (name.empty() || wanted == "auto") return kAnyLanguage;
  if (wanted == "nb" || wanted == "nn") wanted = "no";
  std::string codes;
  for (StemLanguage language = 0; language < kLanguageCount; ++language) {
    if (wanted == code_of(language) || wanted == snowball_name_of(language)) return language;
    codes.append(", ").append(code_of(language));
  }
  fail(ErrorCode::BadInput, "there is no stemmer for the language '{}'; give one of auto{}", name, codes);
}

const char* code_of(StemLanguage language) {
  return language == kAnyLanguage ? "auto" : kStemmedLanguages[language].code;
}

const char* snowball_name_of(StemLanguage language) { return kStemmedLanguages[language].snowball_name; }

LanguageSet languages_of_function_word(std::string_view word) {
  const auto* found = find_function_word(word);
  return found == nullptr ? 0 : found->second;
}

LanguageCounts count_function_words(std::string_view text) {
  LanguageCounts counts{};
  std::vector<const void*> seen;
  for_each_keyword(text.substr(0, kLanguageSampleBytes), [&](const Keyword& word) {
    const auto* found = word.is_acronym ? nullptr : find_function_word(word.text);
    if (found == nullptr || std::ranges::find(seen, found) != seen.end()) return;
    seen.push_back(found);
    for (StemLanguage language = 0; language < kLanguageCount; ++language)
      counts[language] += has_language(found->second, language);
  });
  return counts;
}

StemLanguage LanguageGuesser::guess(std::string_view text) {
  constexpr uint32_t kFewestWords = 2;
  const LanguageCounts counts = count_function_words(text);
  auto best = static_cast<StemLanguage>(std::ranges::max_element(counts) - counts.begin());
  if (counts[best] < kFewestWords) return usual_;
  if (counts[best] == counts[usual_]) best = usual_;
  if (++votes_[best] > votes_[usual_]) usual_ = best;
  return best;
}

}  // namespace textlite::search
