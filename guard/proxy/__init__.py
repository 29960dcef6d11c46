"""The HTTP exchange: one ASGI middleware, and the forwarder that it wraps."""
