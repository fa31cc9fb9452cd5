# Fails if the code that a signal handler can reach uses anything from outside itself, beyond the
# short list below. Run as `cmake -DNM=nm -DOBJECTS=a.o;b.o -P check_imports.cmake`.
cmake_minimum_required(VERSION 3.22)

set(allowed
    _dl_find_object # Takes no lock and allocates nothing.
    memcpy memmove memset memcmp # The compiler may call these for any copy.
    _r_debug __ehdr_start _DYNAMIC _GLOBAL_OFFSET_TABLE_ # Data.
)

function(list_symbols result filter)
    execute_process(COMMAND ${NM} ${filter} --format=just-symbols ${OBJECTS}
        OUTPUT_VARIABLE text OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    string(REPLACE "\n" ";" symbols "${text}")
    set(${result} ${symbols} PARENT_SCOPE)
endfunction()

list_symbols(imports --undefined-only)
list_symbols(defined --defined-only)
list(REMOVE_ITEM imports ${defined} ${allowed})
list(REMOVE_DUPLICATES imports)
if(imports)
    message(FATAL_ERROR "Signal-handler code imports what may be unsafe there: ${imports}")
endif()
