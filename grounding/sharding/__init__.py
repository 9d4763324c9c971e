"""FKGQA: splitting a graph so that each question of a benchmark needs several endpoints."""
