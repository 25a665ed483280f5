"""The run folder: where its files lie, how they are stored, and how it is replaced."""
