"""Scores a chatbot on a golden set, says what to fix, and gates a release."""
