"""The event log: its types, and how it is written, read and found."""
