"""Model runtimes and the judge."""
