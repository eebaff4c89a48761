find_package(nlohmann_json REQUIRED)
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET GLOBAL libzip)
textlite_library(checkpoint
  PUBLIC textlite_graph textlite_hub textlite_tokenize nlohmann_json::nlohmann_json
  PRIVATE textlite_io PkgConfig::libzip)
