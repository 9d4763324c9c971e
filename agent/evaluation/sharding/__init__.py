"""Splitting a graph and its questions into a federated benchmark."""
