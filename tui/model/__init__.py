"""The workbench without its screen: its state as a fold over events, and what drives that state."""
