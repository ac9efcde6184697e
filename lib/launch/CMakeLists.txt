ptxi_add_library(launch USES runtime LINKS nlohmann_json::nlohmann_json)
