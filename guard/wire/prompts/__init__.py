"""The layouts in which apps put a question and its passages into a prompt."""
