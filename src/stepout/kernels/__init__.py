"""The few compiled loops. Each gives the same result on any number of threads."""
