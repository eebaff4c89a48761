#pragma once

#include <string_view>

// What a quantized model is tried on when the user gives no text. A bar separates the texts.

namespace textlite::android {

/// For a language identifier.
inline constexpr std::string_view kSmokeSentences =
    "Where is the nearest station?|Wir sehen uns morgen früh.|Je ne sais pas encore.|"
    "¿A qué hora cierra la tienda?|Ci vediamo più tardi.|Obrigado pela sua ajuda.|"
    "Ik kom vanavond niet thuis.|Vi ses efter jobbet i morgon.|Hvad skal vi spise i aften?|"
    "Huomenna sataa lunta.|Nie mam dzisiaj czasu.|Děkuji za váš dopis.|Holnap korán kell kelnem.|"
    "Mâine plecăm la munte.|Yarın hava güzel olacak.|Saya sedang dalam perjalanan.|Hôm nay trời rất đẹp.|"
    "Tutaonana kesho asubuhi.|Я позвоню тебе вечером.|Дякую за твою допомогу.|Ще се видим утре сутринта.|"
    "Θα τα πούμε αύριο.|سأتصل بك في المساء|امروز هوا خیلی خوب است|נתראה מחר בבוקר|मैं कल घर जाऊँगा|"
    "আমি কাল আসব|พรุ่งนี้เจอกันนะ|내일 아침에 만나요|明日は雨が降るでしょう";

/// For an annotator: what its networks find, and what only resembles that. The numbers are fictional.
inline constexpr std::string_view kSmokeMessages =
    "Call me on (415) 555-0132 tonight|My number is 212-555-0187|Ring +44 20 7946 0321 for help|"
    "Text 07700 900461 if you are late|The office line is 617 555 0149|Dial 1-800-555-0175 to book|"
    "Fax it to +1 303 555 0118 please|Her mobile is 0491 570 156|Tel: (020) 7946 0874|"
    "Reach Sam at 646.555.0109|We live at 42 Maple Street, Boston|Meet at 1200 Market St, Denver, CO|"
    "Send it to 7 Mill Lane, Leeds|The shop is at 88 Fifth Avenue|Come to 310 Oak Road, Austin, TX|"
    "I moved to 15 King Street, London|Pick up at 905 Pine Ave, Seattle|It is 23 Station Road, Oxford|"
    "Try 560 Lake Drive, Chicago, IL|Ship to 74 Elm St, Salem, OR 97301|Your verification code is 482913|"
    "Use code 7741 to sign in|305118 is your login code|Enter 920457 to confirm|"
    "The film starts in ten minutes|About 40,000 people voted|I paid $58 for two tickets|"
    "Room 12 is on the third floor|Maria Lopez works in Munich|The bridge was built in 1932";

}  // namespace textlite::android
