"""What the user's message, and each sentence of the reply, does."""
