pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET GLOBAL libutf8proc)
textlite_library(base PUBLIC fmt::fmt Threads::Threads PkgConfig::utf8proc)
