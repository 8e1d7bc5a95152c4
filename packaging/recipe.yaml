# `make package` builds this with rattler-build.
package:
  name: lakesweep
  version: ${{ env.get("LAKESWEEP_VERSION") }}

source:
  path: ..

build:
  script:
    - cmake -S . -B build-conda -G Ninja $CMAKE_ARGS -DCMAKE_BUILD_TYPE=Release -DLAKESWEEP_DEVELOP=OFF
    - ninja -C build-conda -j $CPU_COUNT install
    - cp -r python/lakesweep $SP_DIR
    - mkdir -p $SP_DIR/lakesweep/native/bin
    - ln -sr $PREFIX/bin/lakesweep $SP_DIR/lakesweep/native/bin

requirements:
  build:
    - gxx_linux-64 >=15,<16
    - cmake >=3.28,<5
    - ninja >=1.11,<2
  host:
    - python =3.12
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
    - icu >=75,<80
    - re2
    - libabseil
    - aws-sdk-cpp >=1.11.700,<2
    - azure-identity-cpp >=1.13,<2
    - azure-storage-blobs-cpp >=12.15,<13
    - libcurl >=8.5,<9
    - libduckdb =1.5
    - libsqlite >=3.45,<4
    - libpq >=16,<19
    - yaml-cpp >=0.8,<1
    - cpp-httplib >=0.43,<1
    - prometheus-cpp >=1.3,<2
    - openssl >=3,<5
    - cli11 >=2.5,<3
    - spdlog >=1.15,<2
    - indicators >=2.3,<3
  run:
    - python
    - pyarrow-core
    - libduckdb =1.5

about:
  summary: Makes rows in Delta Lake and Iceberg tables expire, and removes their bytes.
