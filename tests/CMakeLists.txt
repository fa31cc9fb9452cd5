find_package(doctest REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(doctest_main OBJECT unit/main.cpp)
target_link_libraries(doctest_main PUBLIC doctest::doctest)
target_include_directories(doctest_main PUBLIC unit)
target_compile_definitions(doctest_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS
    PROF_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
# Tests are run once, so their build time matters more than their speed. But the linker takes a
# test's copy of a template for the analyzer too, which would make the long simulations crawl.
set(is_long $<STREQUAL:$<TARGET_PROPERTY:NAME>,unit_compare>)
target_compile_options(doctest_main PUBLIC $<IF:$<AND:${is_long},$<CONFIG:Release>>,-O1,-O0>)

add_custom_target(analyzer_tests)
if(PROF_SANITIZE)
    # These repeat the same code thousands of times to count errors, which takes minutes here.
    set(unit_options --source-file-exclude=*simulation_test.cpp)
endif()

# One doctest suite for each folder of unit/, which mirrors the sources.
file(GLOB suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/*)
foreach(suite IN LISTS suites)
    prof_find_sources(sources unit/${suite})
    if(NOT sources)
        continue()
    endif()
    add_executable(unit_${suite} ${sources})
    prof_join_sources(unit_${suite})
    add_test(NAME unit.${suite} COMMAND unit_${suite} ${unit_options})
    if(suite MATCHES "^(writer|unwind|kinds)$")
        target_link_libraries(unit_${suite} PRIVATE doctest_main prof_sigsafe prof_format)
        set_tests_properties(unit.${suite} PROPERTIES LABELS collector)
    else()
        target_link_libraries(unit_${suite} PRIVATE doctest_main prof_analyze prof_protocol prof_writer)
        set_tests_properties(unit.${suite} PROPERTIES LABELS analyzer)
        add_dependencies(analyzer_tests unit_${suite})
    endif()
endforeach()

# End-to-end tests drive the built `prof` as a user would.
# Those that judge by counts and text can share the machine. The others run alone, because a thread
# that shares its core can run between the ticks that it is sampled on. Within one of those,
# `side_by_side` in harness.py can still use every core.
set(sharing cpythons_tests deep_stacks errors exports heap heap_interval html html_comparison
    html_figures html_firefox import install io libc_versions manual memory names old_systems
    on_aarch64 own_code portable recipes run simulate source_checks trend)
file(GLOB scripts CONFIGURE_DEPENDS e2e/test_*.py)
foreach(script IN LISTS scripts)
    string(REGEX REPLACE ".*/test_(.*)\\.py" "\\1" name ${script})
    add_test(NAME e2e.${name} COMMAND Python3::Interpreter -B ${script})
    set_tests_properties(e2e.${name} PROPERTIES LABELS e2e TIMEOUT 900
        ENVIRONMENT PROF_BUILD=${PROJECT_BINARY_DIR} SKIP_RETURN_CODE 77)
    if(NOT name IN_LIST sharing)
        set_tests_properties(e2e.${name} PROPERTIES RUN_SERIAL ON)
    endif()
    list(APPEND before_crowds e2e.${name})
endforeach()
# The longest go first, so that the short ones run beside them.
set_tests_properties(e2e.install e2e.on_aarch64 PROPERTIES COST 100)
# It needs both cores, so it goes last, when any job beside the tests is likeliest to have ended.
list(REMOVE_ITEM before_crowds e2e.crowds)
set_tests_properties(e2e.crowds PROPERTIES DEPENDS "${before_crowds}")

# Benchmarks, and suites that need more than their sources, bring their own rules.
file(GLOB extras CONFIGURE_DEPENDS aarch64/*.cmake bench/*.cmake unit/*/*.cmake)
foreach(extra IN LISTS extras)
    include(${extra})
endforeach()

if(PROF_FUZZ)
    add_subdirectory(fuzz)
endif()
