"""Calling tools in the many ways that models do.

Only tools that the gate allows are called, one call at a time. All chance comes from the seed, and
the clock decides only when a tool has had its share. A refusal is never a finding for being one:
what cannot be told from a deliberate error is taken for one.
"""
