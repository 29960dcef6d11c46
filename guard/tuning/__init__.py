"""Chooses thresholds from labelled requests, and says how sure the choice is."""
