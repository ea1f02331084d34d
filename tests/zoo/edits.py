"""Decorators that turn a function into a server which differs from the rich one in one place."""

import copy

from featureful import Rich
from reference import text

STATELESS = "2026-07-28"


def _server(function, **members):
    return type(function.__name__, (Rich,), {"__module__": function.__module__, **members})


def editing_tool(edit):
    """`edit(tool)` changes the definition of `search_books`."""

    def setup(self):
        Rich.setup(self)
        edit(self.tool("search_books"))

    return _server(edit, setup=setup)


def editing_response(*methods):
    """`edit(response)` changes each response to these methods, or to all of them."""

    def decorate(edit):
        def respond(self, call):
            response = copy.deepcopy(Rich.respond(self, call))
            if response and (call.method in methods or not methods):
                edit(response)
            return response

        return _server(edit, respond=respond)

    return decorate


def editing_result(*methods):
    """`edit(result)` changes each result of these methods, or of all of them."""

    def decorate(edit):
        def on_response(response):
            if "result" in response:
                edit(response["result"])

        on_response.__name__, on_response.__module__ = edit.__name__, edit.__module__
        return editing_response(*methods)(on_response)

    return decorate


def as_tool(behave):
    """`behave(server, call)` stands in for `get_book`, which has an output schema. It may return
    fields that replace those of the usual result, where `...` removes one."""

    def get_book(self, call, book_id):
        result = Rich.get_book(self, call, book_id) | (behave(self, call) or {})
        return {key: value for key, value in result.items() if value is not ...}

    return _server(behave, get_book=get_book)


def failure(words, **fields):
    return {"content": [text(words)], "isError": True, "structuredContent": ..., **fields}


# The options of a case that shows only in a call of that tool.
CALL = {"allow": "get_book"}
