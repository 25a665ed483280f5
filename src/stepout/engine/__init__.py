"""Running the steps: in which order, which are done already, and where."""
