ptxi_add_library(repl USES assemble launch paste runtime LINKS nlohmann_json::nlohmann_json)
