"""Connections, SQL text, errors and timeouts. Nothing here imports numpy."""
