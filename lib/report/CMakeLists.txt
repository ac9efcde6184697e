ptxi_add_library(report USES launch LINKS nlohmann_json::nlohmann_json)
target_compile_definitions(ptxi_report PRIVATE PTXI_VERSION="${PROJECT_VERSION}")
