"""The settings: their schema, how they are composed, and the points that they ask for."""
