"""Studies of plain graphs, for `stepout graph` and the replication of the paper."""
