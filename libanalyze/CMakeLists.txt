find_package(PkgConfig REQUIRED)
find_package(Boost REQUIRED CONFIG)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_package(LibLZMA REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(capstone REQUIRED capstone)
pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw libelf)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
find_library(DEFLATE_LIBRARY deflate REQUIRED)
find_library(IBERTY_LIBRARY iberty REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)

prof_find_sources(sources model text experiment symbols query views output compare)
add_library(prof_analyze STATIC ${sources})
prof_join_sources(prof_analyze)
target_include_directories(prof_analyze PUBLIC . PRIVATE ${PROTOZERO_INCLUDE_DIR})
# Capstone is slow to load, so it is not linked, and is opened on first use.
target_include_directories(prof_analyze SYSTEM PRIVATE ${capstone_INCLUDE_DIRS})
target_compile_definitions(prof_analyze PUBLIC PROF_VERSION="${PROJECT_VERSION}")
target_link_libraries(prof_analyze
    PUBLIC prof_format fmt::fmt nlohmann_json::nlohmann_json
    PRIVATE PkgConfig::libdw PkgConfig::zstd ZLIB::ZLIB Threads::Threads
            Boost::headers LibLZMA::LibLZMA ${CMAKE_DL_LIBS} ${DEFLATE_LIBRARY} ${IBERTY_LIBRARY})

file(GLOB_RECURSE pages CONFIGURE_DEPENDS *.html *.css *.js)
foreach(page IN LISTS pages)
    prof_embed_text(prof_analyze ${page})
endforeach()

if(PROF_SANITIZE)
    prof_sanitize(prof_analyze address,undefined)
endif()
