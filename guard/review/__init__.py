"""The admin port: metrics, health, the review pages and the decisions API."""
