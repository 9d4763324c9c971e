"""Dialogs shown over the panes."""
