name: lakesweep
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Build
  - cxx-compiler >=1.11,<3
  - gxx >=15,<16
  - cmake >=3.28,<5
  - ninja >=1.11,<2
  - ccache >=4.10,<5
  - mold >=2.30,<3
  # Data
  - libarrow =25
  - libparquet =25
  - libthrift >=0.22,<1
  - libboost-headers >=1.84,<2
  - croaring >=4.7,<6
  - simdjson >=4,<5
  - nlohmann_json >=3.12,<4
  - zlib >=1.3,<2
  - zstd >=1.5,<2
  - libdeflate >=1.22,<2
  - libiconv >=1.17,<2
  # Predicates
  - icu >=75,<80
  - re2
  - libabseil
  # Object storage
  - aws-sdk-cpp >=1.11.700,<2
  - azure-identity-cpp >=1.13,<2
  - azure-storage-blobs-cpp >=12.15,<13
  - libcurl >=8.5,<9
  # SQL queries and the home
  - libduckdb =1.5
  - libsqlite >=3.45,<4
  - libpq >=16,<19
  - yaml-cpp >=0.8,<1
  # Service
  - cpp-httplib >=0.43,<1
  - prometheus-cpp >=1.3,<2
  - openssl >=3,<5
  # Terminal
  - cli11 >=2.5,<3
  - spdlog >=1.15,<2
  - indicators >=2.3,<3
  # Python package
  - python =3.12
  - pip
  - pyarrow-core =25
  # Development
  - patchelf
  - gtest >=1.15,<2
  - clang >=20,<23
  - clangxx >=20,<23
  - clang-tools >=20,<23
  - compiler-rt >=20,<23
