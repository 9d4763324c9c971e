"""The child processes that hold and profile local graphs, so that their work can be cancelled."""
