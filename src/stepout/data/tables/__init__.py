"""One reader for every table that users bring."""
