"""The agent: its tools, its loop, the model client, and checking it against a recording."""
