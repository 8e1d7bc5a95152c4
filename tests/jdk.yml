# Spark's Java, for machines that have none.
name: lakesweep-jdk
channels:
  - conda-forge
  - nodefaults
dependencies:
  - openjdk =17
