"""Builds the whole from settings. The only place that wires parts together."""

from guard.app.runtime import build_proxy
from guard.app.scorers import prepare
from guard.app.summary import summary

__all__ = ["build_proxy", "prepare", "summary"]
