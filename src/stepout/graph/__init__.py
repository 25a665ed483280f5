"""The graph of users and items, and how news spreads on it."""
