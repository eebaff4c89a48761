find_package(nlohmann_json REQUIRED)
find_package(CURL REQUIRED)
find_package(OpenSSL REQUIRED)
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET GLOBAL libzip)
textlite_library(checkpoint
  PUBLIC textlite_base textlite_graph $<TARGET_NAME_IF_EXISTS:textlite_tokenize>
  PRIVATE nlohmann_json::nlohmann_json CURL::libcurl OpenSSL::Crypto PkgConfig::libzip)
