"""The shipped faithfulness model: an NLI model that reads each piece of evidence once, for all the claims."""
