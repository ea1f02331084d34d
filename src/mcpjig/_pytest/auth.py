"""The mock authorization server."""
