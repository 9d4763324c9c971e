"""The Query pane: tabs, the editor with its completions, the results, and the doctor's report."""
