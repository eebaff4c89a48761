textlite_library(checkpoint
  PUBLIC textlite_graph textlite_hub textlite_tokenize nlohmann_json::nlohmann_json
  PRIVATE textlite_io zip::zip)
