"""The loops that numba compiles. Each gives the same result on any number of threads."""
