"""Eval suites as test items."""
