find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS unit/*.cc)
add_executable(unit_tests EXCLUDE_FROM_ALL ${unit_sources})
target_include_directories(unit_tests PRIVATE unit)
target_compile_options(unit_tests PRIVATE -O0 -Wno-dangling-else)
target_link_libraries(unit_tests PRIVATE lakesweep_engine GTest::gtest_main httplib::httplib)
# The engine comes first, or the linker would give it the tests' unoptimised inline functions.
target_link_options(unit_tests
  PRIVATE LINKER:--whole-archive,$<TARGET_FILE:lakesweep_engine>,--no-whole-archive)
set_target_properties(unit_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR} UNITY_BUILD ON)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)

# Without libFuzzer these are only compiled, so that they keep up with the code and get linted.
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cc)
add_custom_target(fuzzers)
foreach(source ${fuzz_sources})
  cmake_path(GET source STEM name)
  if(LAKESWEEP_SANITIZE)
    add_executable(${name} EXCLUDE_FROM_ALL ${source})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name} OBJECT EXCLUDE_FROM_ALL ${source})
  endif()
  target_link_libraries(${name} PRIVATE lakesweep_engine)
  add_dependencies(fuzzers ${name})
endforeach()
