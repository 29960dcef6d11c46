"""Are the quotes in the passages?"""
