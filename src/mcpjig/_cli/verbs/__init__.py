"""One module a verb. Each has a click command named `command`."""
