# Builds man/NAME.SECTION.md into man pages, laid out in the build tree as they are installed.
find_program(LOWDOWN lowdown)
find_program(AWK awk)
if(NOT LOWDOWN OR NOT AWK)
    message(WARNING "The man pages need lowdown and awk, and are left out. Read them in man/.")
    return()
endif()

set(layout ${CMAKE_CURRENT_LIST_DIR}/man_layout.awk)
file(GLOB manual_sources CONFIGURE_DEPENDS man/*.[1-9].md)
foreach(source IN LISTS manual_sources)
    get_filename_component(name ${source} NAME_WE)
    string(REGEX REPLACE ".*\\.(.)\\.md$" "\\1" section ${source})
    string(TOUPPER ${name} title)
    set(page ${PROJECT_BINARY_DIR}/share/man/man${section}/${name}.${section})
    set(draft ${PROJECT_BINARY_DIR}/CMakeFiles/${name}.${section}.roff)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/man/man${section})
    # Smart punctuation would turn the -- of an option into a dash.
    add_custom_command(OUTPUT ${page} DEPENDS ${source} ${layout} VERBATIM
        COMMAND ${LOWDOWN} -s -Tman --out-no-smarty --parse-no-super --parse-no-autolink
                -M title=${title} -M section=${section} -M "source=prof ${PROJECT_VERSION}"
                -o ${draft} ${source}
        COMMAND ${AWK} -f ${layout} ${draft} > ${page})
    install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
    list(APPEND manual_pages ${page})
endforeach()
add_custom_target(manual ALL DEPENDS ${manual_pages})
