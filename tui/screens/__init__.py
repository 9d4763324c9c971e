"""Screens that open over the panes. A module here declares the key that opens its screen."""
