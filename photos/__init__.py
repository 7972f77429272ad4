"""Read and write photo files, with their metadata and colour profiles."""
