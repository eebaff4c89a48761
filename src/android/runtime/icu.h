#pragma once

// ICU's C interface, as far as the annotator uses it.
#include <unicode/ubrk.h>
#include <unicode/ucal.h>
#include <unicode/uchar.h>
#include <unicode/udat.h>
#include <unicode/uloc.h>
#include <unicode/uregex.h>
#include <unicode/uscript.h>
#include <unicode/ustring.h>

// Windows has ICU in icu.dll. Each function is looked up when it is first called, so that all else runs
// on a system without it.
#ifdef TEXTLITE_SYSTEM_ICU
#include <algorithm>

namespace textlite::android {

/// Throws if the system lacks it.
void* find_icu_function(const char* name);

template <size_t Size>
struct IcuName {
  constexpr IcuName(const char (&name)[Size]) { std::copy_n(name, Size, text); }
  char text[Size];
};

template <typename Function, IcuName Name>
Function* icu_function() {
  static auto* const function = reinterpret_cast<Function*>(find_icu_function(Name.text));
  return function;
}

}  // namespace textlite::android

#define TEXTLITE_ICU(name) (*textlite::android::icu_function<decltype(name), #name>())
#define u_charDigitValue TEXTLITE_ICU(u_charDigitValue)
#define u_errorName TEXTLITE_ICU(u_errorName)
#define u_getBidiPairedBracket TEXTLITE_ICU(u_getBidiPairedBracket)
#define u_getIntPropertyValue TEXTLITE_ICU(u_getIntPropertyValue)
#define u_isUWhiteSpace TEXTLITE_ICU(u_isUWhiteSpace)
#define u_isalpha TEXTLITE_ICU(u_isalpha)
#define u_isdigit TEXTLITE_ICU(u_isdigit)
#define u_ispunct TEXTLITE_ICU(u_ispunct)
#define u_isupper TEXTLITE_ICU(u_isupper)
#define u_strcasecmp TEXTLITE_ICU(u_strcasecmp)
#define u_tolower TEXTLITE_ICU(u_tolower)
#define ubrk_close TEXTLITE_ICU(ubrk_close)
#define ubrk_next TEXTLITE_ICU(ubrk_next)
#define ubrk_open TEXTLITE_ICU(ubrk_open)
#define ucal_add TEXTLITE_ICU(ucal_add)
#define ucal_clear TEXTLITE_ICU(ucal_clear)
#define ucal_clone TEXTLITE_ICU(ucal_clone)
#define ucal_close TEXTLITE_ICU(ucal_close)
#define ucal_get TEXTLITE_ICU(ucal_get)
#define ucal_getAttribute TEXTLITE_ICU(ucal_getAttribute)
#define ucal_getCanonicalTimeZoneID TEXTLITE_ICU(ucal_getCanonicalTimeZoneID)
#define ucal_getMillis TEXTLITE_ICU(ucal_getMillis)
#define ucal_open TEXTLITE_ICU(ucal_open)
#define ucal_openTimeZones TEXTLITE_ICU(ucal_openTimeZones)
#define ucal_set TEXTLITE_ICU(ucal_set)
#define ucal_setAttribute TEXTLITE_ICU(ucal_setAttribute)
#define ucal_setMillis TEXTLITE_ICU(ucal_setMillis)
#define udat_close TEXTLITE_ICU(udat_close)
#define udat_open TEXTLITE_ICU(udat_open)
#define udat_parseCalendar TEXTLITE_ICU(udat_parseCalendar)
#define udat_setLenient TEXTLITE_ICU(udat_setLenient)
#define uenum_close TEXTLITE_ICU(uenum_close)
#define uenum_unext TEXTLITE_ICU(uenum_unext)
#define uloc_forLanguageTag TEXTLITE_ICU(uloc_forLanguageTag)
#define uloc_getCountry TEXTLITE_ICU(uloc_getCountry)
#define uloc_getLanguage TEXTLITE_ICU(uloc_getLanguage)
#define uloc_getScript TEXTLITE_ICU(uloc_getScript)
#define uregex_clone TEXTLITE_ICU(uregex_clone)
#define uregex_close TEXTLITE_ICU(uregex_close)
#define uregex_end TEXTLITE_ICU(uregex_end)
#define uregex_findNext TEXTLITE_ICU(uregex_findNext)
#define uregex_groupCount TEXTLITE_ICU(uregex_groupCount)
#define uregex_matches TEXTLITE_ICU(uregex_matches)
#define uregex_open TEXTLITE_ICU(uregex_open)
#define uregex_setFindProgressCallback TEXTLITE_ICU(uregex_setFindProgressCallback)
#define uregex_setMatchCallback TEXTLITE_ICU(uregex_setMatchCallback)
#define uregex_setText TEXTLITE_ICU(uregex_setText)
#define uregex_start TEXTLITE_ICU(uregex_start)
#define uscript_getScript TEXTLITE_ICU(uscript_getScript)
#endif
