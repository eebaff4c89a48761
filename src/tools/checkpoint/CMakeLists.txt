find_package(nlohmann_json REQUIRED)
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET GLOBAL libzip)
textlite_library(checkpoint
  PUBLIC textlite_graph textlite_hub textlite_tokenize
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::libzip)
