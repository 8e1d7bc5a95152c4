cmake_minimum_required(VERSION 3.28)
project(lakesweep VERSION 0.1.0 LANGUAGES CXX)

option(LAKESWEEP_SANITIZE "Build with ASan and UBSan, and add the fuzz targets (needs Clang)" OFF)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers)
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
find_package(Threads REQUIRED)
find_package(AdbcDriverManager REQUIRED)
find_package(CLI11 REQUIRED)
find_package(spdlog REQUIRED)
find_package(indicators REQUIRED)
find_library(THRIFT_LIBRARY thrift REQUIRED)
find_library(DUCKDB_LIBRARY duckdb REQUIRED)
find_library(SQLITE_LIBRARY sqlite3 REQUIRED)

file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS src/*.cc)
list(FILTER engine_sources EXCLUDE REGEX "/src/cli/")
add_library(lakesweep_engine STATIC ${engine_sources})
target_include_directories(lakesweep_engine PUBLIC src)
target_compile_definitions(lakesweep_engine PUBLIC LAKESWEEP_VERSION="${PROJECT_VERSION}")
# DuckDB is loaded only when a query runs.
set_source_files_properties(src/query/duckdb.cc
  PROPERTIES COMPILE_DEFINITIONS LAKESWEEP_DUCKDB_LIBRARY="${DUCKDB_LIBRARY}")
target_link_libraries(lakesweep_engine
  PUBLIC Arrow::arrow_shared Parquet::parquet_shared nlohmann_json::nlohmann_json roaring::roaring
         simdjson::simdjson ${SQLITE_LIBRARY} Threads::Threads
  PRIVATE ZLIB::ZLIB ${THRIFT_LIBRARY} AdbcDriverManager::adbc_driver_manager_shared)

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.cc)
add_executable(lakesweep ${cli_sources})
target_link_libraries(lakesweep
  PRIVATE lakesweep_engine CLI11::CLI11 spdlog::spdlog indicators::indicators)

# GCC sees uninitialised reads in moves of std::variant that are not there.
set_source_files_properties(src/sql/parse_definition.cc
  PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)

enable_testing()
add_subdirectory(tests)
