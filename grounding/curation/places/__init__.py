"""Where in the files a report's cases are, and its fixes as a patch of those files."""
