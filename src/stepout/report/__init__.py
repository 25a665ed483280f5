"""The front, the choice of a point, the figure and the page."""
