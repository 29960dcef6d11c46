"""The processes and ports of `guard serve`."""
