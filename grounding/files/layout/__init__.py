"""Where each triple is written in a document, and edits that keep the rest of its text."""
