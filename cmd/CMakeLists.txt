find_package(CLI11 REQUIRED)

prof_find_sources(sources .)
add_executable(prof ${sources})
set_target_properties(prof PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_include_directories(prof PRIVATE .)
target_compile_definitions(prof PRIVATE PROF_LIBRARY_DIR="${PROF_LIBRARY_DIR}")
target_link_libraries(prof PRIVATE prof_analyze CLI11::CLI11)
install(TARGETS prof RUNTIME DESTINATION bin)
