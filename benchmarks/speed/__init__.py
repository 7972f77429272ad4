"""Run time and peak memory of the command line, the nodes and the pixel stages."""
