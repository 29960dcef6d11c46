"""Alembic's entry point. `migrate` lends it a connection that already holds the lock."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table="guard_schema")
context.run_migrations()
