"""The child processes: `holder` queries local graphs, `analyst` profiles and indexes them."""
