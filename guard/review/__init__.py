"""The admin port: metrics, health and the decisions API."""
