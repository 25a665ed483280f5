"""The default settings, which Hydra composes."""
