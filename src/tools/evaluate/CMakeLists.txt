textlite_library(evaluate PUBLIC textlite_tasks textlite_io PRIVATE nlohmann_json::nlohmann_json)
