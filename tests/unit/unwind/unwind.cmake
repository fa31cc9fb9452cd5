# The code that is unwound is optimized, and bound lazily, as real programs are.
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/subjects.cpp PROPERTIES
    COMPILE_OPTIONS "-O2;-fomit-frame-pointer")
target_link_options(unit_unwind PRIVATE -Wl,-z,lazy)

# Plugins that differ in little but the size of a frame, so that they load at one address.
function(prof_add_unwind_plugin name frame_bytes)
    add_library(${name} MODULE ${CMAKE_CURRENT_LIST_DIR}/plugin.c)
    target_compile_definitions(${name} PRIVATE FRAME_BYTES=${frame_bytes})
    target_link_options(${name} PRIVATE ${ARGN})
    set_target_properties(${name} PROPERTIES PREFIX ""
        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/plugins)
    add_dependencies(unit_unwind ${name})
endfunction()
prof_add_unwind_plugin(plugin_one 200 -Wl,--build-id)
prof_add_unwind_plugin(plugin_two 1000 -Wl,--build-id)
prof_add_unwind_plugin(plugin_bare 200 -Wl,--build-id=none,--no-eh-frame-hdr)
target_compile_options(plugin_bare PRIVATE -fno-omit-frame-pointer)
target_compile_definitions(unit_unwind PRIVATE PLUGIN_DIR="${CMAKE_CURRENT_BINARY_DIR}/plugins")
