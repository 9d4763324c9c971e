"""Each command's arguments. Importing these must stay cheap: `--help` pays for it."""
