find_package(nlohmann_json REQUIRED)

set(earlier)
foreach(folder IN LISTS folders)
  if(TARGET textlite_${folder})
    list(APPEND earlier textlite_${folder})
  endif()
endforeach()
textlite_library(jobs PUBLIC ${earlier} nlohmann_json::nlohmann_json)
