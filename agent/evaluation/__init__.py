"""Runs the agent on a benchmark of questions, and scores its answers."""
