"""What recording and verifying keep in memory, and what they do only once."""

import asyncio
import gc
import sys
from contextvars import ContextVar

from features.cassette.shop import record, texts
from mcpjig import Cassette, MockServer
from mcpjig._core.protocol import strict_json
from mcpjig._features.cassette.format import file_format

ROWS = 4000


def table(price, rows=ROWS):
    server = MockServer()
    server.tool("get").reply(data={"rows": [{"id": n, "price": price} for n in range(rows)]})
    return server


def test_nothing_of_a_large_result_is_kept_after_record_and_verify(contract):
    def blocks_after(rows):
        assert contract(table(10, rows), table(20, rows)).findings
        gc.collect()
        return sys.getallocatedblocks()

    before = blocks_after(1)
    assert blocks_after(ROWS) - before < ROWS


def test_a_long_text_is_parsed_once_to_record_it_and_once_to_verify_it(path, monkeypatch):
    parsed, parse = [], strict_json._parsed
    monkeypatch.setattr(strict_json, "_parsed", lambda text: parsed.append(text) or parse(text))
    monkeypatch.setattr(
        strict_json, "_parse_long", ContextVar("parse", default=strict_json._parsed)
    )
    asyncio.run(record(path, table(10), "get"))
    assert len(parsed) == 1
    parsed.clear()
    assert Cassette(path).verify(table(20), allow_all=True).findings
    assert len(parsed) == len(set(parsed)) == 2


def test_the_cassette_is_not_read_again_for_each_client(shop, path, monkeypatch):
    read, from_text = [], file_format.from_text
    monkeypatch.setattr(
        file_format, "from_text", lambda text, file: read.append(file) or from_text(text, file)
    )
    cassette = Cassette(path, shop, record="all")
    for _ in range(3):
        asyncio.run(texts(cassette, "count"))
    cassette.close()
    assert path not in read
    assert asyncio.run(texts(Cassette(path), *["count"] * 3)) == ["1", "2", "3"]
