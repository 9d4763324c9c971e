"""The summary in other formats. Each module has `write(summary, name)`, which returns the text."""
