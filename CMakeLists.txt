cmake_minimum_required(VERSION 3.28)
project(lakesweep VERSION 0.1.0 LANGUAGES CXX)

option(LAKESWEEP_SANITIZE "Build with ASan and UBSan, and add the fuzz targets (needs Clang)" OFF)
option(LAKESWEEP_DEVELOP "Add the tests, and make warnings errors" ON)

set(CMAKE_COMPILE_WARNING_AS_ERROR ${LAKESWEEP_DEVELOP})
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
# DuckDB is found beside Arrow, by the address of one of its functions.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
# GCC sees uninitialised reads in moves of variants and optionals that are not there.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
if(LAKESWEEP_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O0 -gline-tables-only")
  add_compile_options(-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

find_package(Arrow REQUIRED)
find_package(Parquet REQUIRED)
find_package(roaring REQUIRED)
find_package(simdjson REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)
find_package(zstd REQUIRED)
find_package(libdeflate REQUIRED)
find_package(Threads REQUIRED)
find_package(AWSSDK REQUIRED COMPONENTS s3 sts)
find_package(azure-identity-cpp REQUIRED)
find_package(azure-storage-blobs-cpp REQUIRED)
find_package(CURL REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc)
find_package(re2 REQUIRED)
find_package(absl REQUIRED)
find_package(httplib REQUIRED)
find_package(prometheus-cpp REQUIRED)
find_library(ICONV_LIBRARY iconv REQUIRED)
find_package(CLI11 REQUIRED)
find_package(spdlog REQUIRED)
find_package(indicators REQUIRED)
find_library(THRIFT_LIBRARY thrift REQUIRED)
# Not linked: it is loaded only when a query runs.
find_library(DUCKDB_LIBRARY duckdb REQUIRED)
find_library(SQLITE_LIBRARY sqlite3 REQUIRED)
find_library(POSTGRES_LIBRARY pq REQUIRED)

file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS src/*.cc)
list(FILTER engine_sources EXCLUDE REGEX "/src/(cli|python)/[^/]*$")
add_library(lakesweep_engine STATIC ${engine_sources})
target_include_directories(lakesweep_engine PUBLIC src)
target_compile_definitions(lakesweep_engine PUBLIC LAKESWEEP_VERSION="${PROJECT_VERSION}")
# Headers are most of the work, for the compiler and the linter. So each top-level folder compiles
# as one unit, apart from the subfolders named here, which are one each.
set_target_properties(lakesweep_engine PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(source ${engine_sources})
  file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR}/src ${source})
  string(REGEX MATCH "^[a-z]+(/(avro|external|functions|page|read|remote|verify)/)?" folder ${path})
  string(MAKE_C_IDENTIFIER ${folder} group)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()
# The transcoder's loops are written to be vectorised, which GCC does in full only at this level.
set_property(SOURCE ${CMAKE_BINARY_DIR}/CMakeFiles/lakesweep_engine.dir/Unity/unity_datafile_cxx.cxx
  PROPERTY COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-O3>)
target_link_libraries(lakesweep_engine
  PUBLIC Arrow::arrow_shared Parquet::parquet_shared nlohmann_json::nlohmann_json roaring::roaring
         simdjson::simdjson ${SQLITE_LIBRARY} Threads::Threads
  PRIVATE ZLIB::ZLIB zstd::libzstd_shared libdeflate::libdeflate_shared ${THRIFT_LIBRARY}
          ${AWSSDK_LINK_LIBRARIES} Azure::azure-identity Azure::azure-storage-blobs CURL::libcurl
          yaml-cpp::yaml-cpp ${ICONV_LIBRARY} OpenSSL::Crypto httplib::httplib prometheus-cpp::core
          ICU::uc re2::re2 absl::crc32c ${POSTGRES_LIBRARY})

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.cc src/python/*.cc)
add_executable(lakesweep ${cli_sources})
set_target_properties(lakesweep PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
# The loader looks for each of 46,000 symbols in one library after another, in this order. The two
# that define the most come first, and those that we do not call ourselves last.
target_link_options(lakesweep PRIVATE LINKER:--as-needed)
target_link_libraries(lakesweep
  PRIVATE stdc++ c lakesweep_engine CLI11::CLI11 spdlog::spdlog indicators::indicators)

install(TARGETS lakesweep)
if(NOT LAKESWEEP_DEVELOP)
  return()
endif()

# With `modules` on its path, Python imports the package from the build.
set(package ${CMAKE_BINARY_DIR}/modules/lakesweep)
file(MAKE_DIRECTORY ${package}/native/bin)
file(CREATE_LINK ${CMAKE_BINARY_DIR}/lakesweep ${package}/native/bin/lakesweep SYMBOLIC)
file(GLOB package_entries CONFIGURE_DEPENDS python/lakesweep/*)
foreach(entry ${package_entries})
  cmake_path(GET entry FILENAME name)
  file(CREATE_LINK ${entry} ${package}/${name} SYMBOLIC)
endforeach()

enable_testing()
add_subdirectory(tests)
