"""Reads the files that users write: settings and rows."""
