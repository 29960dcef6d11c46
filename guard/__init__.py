"""Make a RAG chatbot answer from its documents or say "I don't know"."""
