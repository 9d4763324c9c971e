"""Terms, results and summaries, as plain data."""
