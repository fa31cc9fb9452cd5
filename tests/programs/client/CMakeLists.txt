# Someone else's project, which knows prof only as an installed package.
cmake_minimum_required(VERSION 3.16)
project(client C)

find_package(prof 0.1 REQUIRED)
if(NOT EXISTS "${prof_FORTRAN_MODULE}")
    message(FATAL_ERROR "There is no ${prof_FORTRAN_MODULE}")
endif()

add_executable(old client.c)
add_executable(new client.c)
target_compile_definitions(old PRIVATE BLOCKS=100)
target_compile_definitions(new PRIVATE BLOCKS=${BLOCKS})
target_link_libraries(old PRIVATE prof::api)
target_link_libraries(new PRIVATE prof::api)

enable_testing()
prof_add_gate(NAME saved COMMAND new "it's one word" BASELINE baseline.json
    COLLECT --heap COMPARE --metric allocations)
prof_add_gate(NAME live COMMAND new "it's one word" BASE_COMMAND old "it's one word"
    COLLECT -F off COMPARE --metric allocations SKIP_INCONCLUSIVE)
