textlite_library(hub
  PUBLIC textlite_base
  PRIVATE textlite_io nlohmann_json::nlohmann_json CURL::libcurl ${hub_system_libraries})
