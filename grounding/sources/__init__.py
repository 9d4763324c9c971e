"""The one way to the data: files, endpoints and merges of them, behind `Source`."""
