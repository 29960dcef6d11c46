"""Types, settings, ports and the policy. No I/O."""
