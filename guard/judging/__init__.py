"""An LLM as the judge: the one under `judge`, or the bot's own."""
