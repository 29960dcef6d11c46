"""The steps of the local faithfulness check: sources, premises, signals and the fitted risk."""
