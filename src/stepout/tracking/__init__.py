"""Logging runs to MLflow, and serving its UI."""
