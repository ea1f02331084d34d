"""Telling from its name that a field holds a secret."""

from mcpjig._transcript.redaction import secrets_in


def surely_names_secret(name: str) -> bool:
    """True of `password` and `api_key`, but not of `project_key`, where only a value could tell."""
    return bool(secrets_in({name: "word"}))
