"""Is any passage relevant to the question?"""
