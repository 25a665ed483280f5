"""From files to interactions and links."""
