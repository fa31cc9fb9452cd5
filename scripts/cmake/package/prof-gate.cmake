# prof_add_gate(): a CTest test that fails when a function gets slower. See prof(1).
cmake_policy(VERSION 3.16...3.22)

# As in add_test(), a command may start with the name of an executable target.
function(_prof_resolve_program command)
    set(words "${${command}}")
    list(POP_FRONT words program)
    if(TARGET "${program}")
        set(${command} "$<TARGET_FILE:${program}>" ${words} PARENT_SCOPE)
    endif()
endfunction()

function(_prof_shell_line result words)
    string(REPLACE "'" "'\\''" words "${words}")
    list(JOIN words "' '" line)
    set(${result} "'${line}'" PARENT_SCOPE)
endfunction()

function(prof_add_gate)
    cmake_parse_arguments(PARSE_ARGV 0 gate SKIP_INCONCLUSIVE "NAME;BASELINE;WORKING_DIRECTORY"
        "COMMAND;BASE_COMMAND;COLLECT;COMPARE")
    if(DEFINED gate_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "prof_add_gate: unknown arguments: ${gate_UNPARSED_ARGUMENTS}")
    elseif(NOT DEFINED gate_NAME OR NOT DEFINED gate_COMMAND)
        message(FATAL_ERROR "prof_add_gate needs NAME and COMMAND")
    elseif((DEFINED gate_BASELINE AND DEFINED gate_BASE_COMMAND)
           OR NOT (DEFINED gate_BASELINE OR DEFINED gate_BASE_COMMAND))
        message(FATAL_ERROR "prof_add_gate needs either BASELINE or BASE_COMMAND")
    endif()
    get_filename_component(folder "${gate_WORKING_DIRECTORY}" ABSOLUTE
        BASE_DIR "${CMAKE_CURRENT_BINARY_DIR}")
    set(prof "$<TARGET_FILE:prof::prof>")
    set(tests ${gate_NAME})
    _prof_resolve_program(gate_COMMAND)

    if(DEFINED gate_BASE_COMMAND)
        _prof_resolve_program(gate_BASE_COMMAND)
        _prof_shell_line(base "${gate_BASE_COMMAND}")
        _prof_shell_line(new "${gate_COMMAND}")
        if(DEFINED gate_COLLECT)
            list(JOIN gate_COLLECT " " options)
            list(APPEND gate_COMPARE "--collect=${options}")
        endif()
        add_test(NAME ${gate_NAME} COMMAND ${prof} compare --run "${base}" "${new}" ${gate_COMPARE})
    else()
        get_filename_component(baseline "${gate_BASELINE}" ABSOLUTE)
        set(experiment "${CMAKE_CURRENT_BINARY_DIR}/${gate_NAME}.exp")
        set(record ${prof} collect -O "${experiment}" ${gate_COLLECT} -- ${gate_COMMAND})
        add_test(NAME ${gate_NAME}.record COMMAND ${record})
        add_test(NAME ${gate_NAME}
            COMMAND ${prof} compare "${baseline}" "${experiment}" ${gate_COMPARE})
        set_tests_properties(${gate_NAME}.record PROPERTIES FIXTURES_SETUP ${gate_NAME})
        set_tests_properties(${gate_NAME} PROPERTIES FIXTURES_REQUIRED ${gate_NAME})
        list(APPEND tests ${gate_NAME}.record)
        add_custom_target(${gate_NAME}-baseline WORKING_DIRECTORY "${folder}" VERBATIM
            COMMAND ${record}
            COMMAND ${prof} display "${experiment}" --functions --json -o "${baseline}")
    endif()

    # Alone, since other tests would be noise.
    set_tests_properties(${tests} PROPERTIES
        LABELS prof RUN_SERIAL ON WORKING_DIRECTORY "${folder}")
    if(gate_SKIP_INCONCLUSIVE)
        set_tests_properties(${gate_NAME} PROPERTIES SKIP_RETURN_CODE 3)
    endif()
endfunction()
