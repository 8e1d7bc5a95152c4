# Stands in for the settings of whoever runs the tests or the benchmark.
default-catalog: default
