"""The end-to-end edit pipeline, shared by the nodes, the command line and the Python API."""
