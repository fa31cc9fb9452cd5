# Sets `result` to the C++ sources below the given folders, so that a new file needs no edit here.
function(prof_find_sources result)
    list(TRANSFORM ARGN APPEND "/*.cpp" OUTPUT_VARIABLE patterns)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
    set(${result} ${sources} PARENT_SCOPE)
endfunction()

# Makes the text of `file` available to `target` as the string literal in `#include "NAME.inc"`.
function(prof_embed_text target file)
    get_filename_component(name ${file} NAME)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} text)
    set(literal "R\"embedded(${text})embedded\"\n")
    file(CONFIGURE OUTPUT embedded/${name}.inc CONTENT "@literal@" @ONLY)
    target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
endfunction()
