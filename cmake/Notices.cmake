# Installs the licence notices of the libraries that are linked in, into TUNE_NOTICE_DIR.

# Installs the first file that matches one of the patterns in ARGN as the licence of NAME.
function(tune_install_notice name)
  foreach(pattern IN LISTS ARGN)
    file(GLOB notices LIST_DIRECTORIES false ${pattern})
    if(notices)
      list(GET notices 0 notice)
      file(REAL_PATH ${notice} notice)
      install(FILES ${notice} DESTINATION ${TUNE_NOTICE_DIR} RENAME ${name}.txt)
      return()
    endif()
  endforeach()
  message(STATUS "No licence notice was found for ${name}: add it before passing a package on")
endfunction()

set(debian /usr/share/doc)
set(others /usr/share/licenses)
tune_install_notice(lua ${debian}/liblua5.4-dev/copyright ${others}/lua/* ${others}/lua-libs/*)
tune_install_notice(sqlite ${debian}/libsqlite3-dev/copyright ${others}/sqlite*/*)
tune_install_notice(jansson ${debian}/libjansson-dev/copyright ${others}/jansson*/*)
tune_install_notice(xxhash ${debian}/libxxhash-dev/copyright ${others}/xxhash*/*)
tune_install_notice(zlib ${debian}/zlib1g-dev/copyright ${others}/zlib*/*)
