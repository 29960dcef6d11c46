"""Dialects and prompts: bytes to neutral data and back."""
