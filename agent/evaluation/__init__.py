"""Running an agent over a benchmark, and scoring it."""
