"""Viewing and editing the selected source's card."""
