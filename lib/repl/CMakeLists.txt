ptxi_add_library(repl USES assemble launch paste runtime toolchain LINKS nlohmann_json::nlohmann_json)
