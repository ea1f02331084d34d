"""Recorded traffic in place of a server."""
