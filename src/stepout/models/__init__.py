"""The models, one file each, and the parts that they are built from."""
