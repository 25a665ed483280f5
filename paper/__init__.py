"""The replication of the paper, which `make paper` runs."""
