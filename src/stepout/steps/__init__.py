"""The steps of a run, as functions from the settings and a folder to files."""
