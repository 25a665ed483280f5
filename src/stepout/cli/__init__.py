"""The `stepout` command."""
