# A build that goes file by file would spend most of its time parsing the same libraries' headers.
# Assay's own are left out, so that such a build still finds a missing include of one.
option(ASSAY_PRECOMPILED_HEADERS "Parse the heaviest libraries' headers once" OFF)

# Gives `target` the standard library's and fmt's headers, and any further arguments.
function(assay_precompile target)
  if(ASSAY_PRECOMPILED_HEADERS)
    target_precompile_headers(${target} PRIVATE
      <algorithm> <chrono> <filesystem> <functional> <map> <memory> <mutex> <numeric> <random>
      <ranges> <set> <thread> <unordered_map> <variant> <fmt/ranges.h> ${ARGN})
  endif()
endfunction()

function(assay_precompile_as target other)
  if(ASSAY_PRECOMPILED_HEADERS)
    target_precompile_headers(${target} REUSE_FROM ${other})
    # CMake would give a program -fPIE, which a library's precompiled header does not suit.
    target_compile_options(${target} PRIVATE -fPIC)
  endif()
endfunction()
