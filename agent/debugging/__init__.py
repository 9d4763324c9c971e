"""Looking into recorded runs: their steps, causes and differences."""
