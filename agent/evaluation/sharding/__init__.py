"""Splits one graph into several (shards), so that its questions test federated querying."""
