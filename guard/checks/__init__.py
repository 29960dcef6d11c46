"""The checks: plain functions that measure, and never decide."""
