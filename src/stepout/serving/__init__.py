"""What a finished run answers. Nothing here imports torch."""
