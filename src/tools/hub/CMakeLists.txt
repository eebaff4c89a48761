find_package(nlohmann_json REQUIRED)
find_package(CURL REQUIRED)
textlite_find_plain_library(md sha2.h)
textlite_library(hub PUBLIC textlite_base PRIVATE nlohmann_json::nlohmann_json CURL::libcurl md::md)
