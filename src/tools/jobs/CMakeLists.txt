find_package(nlohmann_json REQUIRED)
textlite_library(jobs PUBLIC
  textlite_android_tools textlite_export textlite_inspect textlite_langid textlite_quantize textlite_train
  nlohmann_json::nlohmann_json)
