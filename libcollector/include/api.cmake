# The public API: the header, the Fortran module, and a library for what cannot use the header.
add_library(prof-api STATIC
    ${CMAKE_CURRENT_LIST_DIR}/library/c_calls.c ${CMAKE_CURRENT_LIST_DIR}/library/fortran_calls.c)
target_include_directories(prof-api PUBLIC ${CMAKE_CURRENT_LIST_DIR})
set_target_properties(prof-api PROPERTIES
    POSITION_INDEPENDENT_CODE ON ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

install(TARGETS prof-api ARCHIVE DESTINATION lib)
install(DIRECTORY ${CMAKE_CURRENT_LIST_DIR}/prof DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
# As in an installation.
file(CREATE_LINK ${CMAKE_CURRENT_LIST_DIR} ${PROJECT_BINARY_DIR}/include SYMBOLIC)
