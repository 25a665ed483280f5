"""The front, its figure and its record in MLflow."""
