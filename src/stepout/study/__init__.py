"""Studies of plain graphs, and the replication of the paper."""
