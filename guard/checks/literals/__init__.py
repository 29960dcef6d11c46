"""Links, addresses, phone numbers and names in code, which must come from the evidence or the user."""
