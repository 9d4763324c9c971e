"""The interface to a language model, and its client for OpenAI-compatible servers."""
