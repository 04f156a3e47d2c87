# Script: writes OUTPUT from INPUT with the current commit. The file changes only when the commit does.
# SOURCE must be the top of its repository, unless ANY_PARENT is set.
execute_process(COMMAND git -C "${SOURCE}" describe --always --abbrev=12 --dirty --exclude=*
                OUTPUT_VARIABLE COMMIT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT COMMIT OR NOT (ANY_PARENT OR EXISTS "${SOURCE}/.git"))
  set(COMMIT unknown)
endif()
configure_file("${INPUT}" "${OUTPUT}" @ONLY)
