# The object stores that the tests start on loopback. Azurite comes from npm, and runs on this
# Node.js. This Go builds fake-gcs-server.
name: lakesweep-servers
channels:
  - conda-forge
  - nodefaults
dependencies:
  - minio-server >=2025.01,<2026
  - seaweedfs =4.18
  - postgresql >=16,<19
  - nodejs >=22,<25
  - go-nocgo >=1.26,<2
