"""Times each operation through each interface, beside a release: `python -m benchmarks.speed --help`."""
