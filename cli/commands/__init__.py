"""One module for each command. Each has `run(arguments, home)`, which returns the exit status."""
