"""The blend, which scores a model's candidates again by what the graph says of them exactly."""
