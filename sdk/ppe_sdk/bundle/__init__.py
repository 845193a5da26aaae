"""The bundle, a folder of graphs and trained files, and the container of every stored set of arrays."""
