"""Takes a turn through the checks and the upstream."""
