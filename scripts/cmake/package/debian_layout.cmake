# Run by CPack on the staged files. Debian compresses man pages, and its zsh looks in site-functions
# only under /usr/local.
if(CPACK_GENERATOR STREQUAL "DEB")
    set(share ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share)
    file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
    if(EXISTS ${share}/man)
        execute_process(COMMAND gzip -9nr ${share}/man COMMAND_ERROR_IS_FATAL ANY)
    endif()
endif()
