"""Builds the whole from settings. The only place that wires parts together."""
