"""The true rates, estimated from labels on the random audit."""
