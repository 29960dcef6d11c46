"""Does each statement of the answer follow from the passages?"""
