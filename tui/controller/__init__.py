"""The work behind the panes. It does not import Textual."""
