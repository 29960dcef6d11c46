"""What words alone show about a claim and the sentences chosen for it."""
