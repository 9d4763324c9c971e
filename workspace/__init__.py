"""The sources that are open, every operation on them, and the user's settings and folders."""
