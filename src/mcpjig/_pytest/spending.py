"""Caps on what live tests spend."""
