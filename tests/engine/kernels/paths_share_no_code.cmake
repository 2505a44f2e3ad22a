# Fails if an object compiled for a vector path defines a function that other code could link to.
# The linker might pick that copy of an inline function for a CPU that cannot run it.
execute_process(COMMAND ${NM} --demangle --defined-only ${OBJECTS}
  OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
if(NOT symbols MATCHES "kPortablePath")
  message(FATAL_ERROR "nm did not list the paths' symbols")
endif()
string(REGEX MATCHALL "[0-9a-f]+ [TW] [^\n]*" shared "${symbols}")
if(shared)
  message(FATAL_ERROR "vector paths export code: ${shared}")
endif()
