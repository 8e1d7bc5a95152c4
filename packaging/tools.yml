# What `make package` needs beyond the build environment.
name: lakesweep-packaging
channels:
  - conda-forge
  - nodefaults
dependencies:
  - micromamba >=2,<3
  - rattler-build >=0.63,<1
