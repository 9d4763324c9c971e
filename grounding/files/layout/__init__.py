"""Where each triple is written in a document, and edits that keep the rest of its text.

pyoxigraph gives no positions, so these readers are ours. It checks every edit that they make.
"""
