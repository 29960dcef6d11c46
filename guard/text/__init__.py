"""Reads text as what it is: words, sentences, Markdown and quantities."""
