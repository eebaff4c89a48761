textlite_library(base PUBLIC fmt::fmt Threads::Threads PkgConfig::utf8proc)
