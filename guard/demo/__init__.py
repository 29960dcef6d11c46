"""A small real chatbot to put the guard on."""
