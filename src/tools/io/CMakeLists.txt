textlite_library(io
  PUBLIC textlite_tasks
  PRIVATE csv::csv JPEG::JPEG PNG::PNG ZLIB::ZLIB nlohmann_json::nlohmann_json $<TARGET_NAME_IF_EXISTS:Iconv::Iconv>)
