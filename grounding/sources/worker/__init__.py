"""The child process that holds local graphs. See `holder` for how it is arranged."""
