import re
from urllib.parse import unquote, urlsplit

import pytest
from docs.pages import PAGES, inline
from peers.catalogue import ROOT


def anchors(page):
    """As GitHub makes them from the headings."""
    found = []
    for opening, heading in zip(PAGES[page], PAGES[page][1:], strict=False):
        if opening.type == "heading_open":
            words = "".join(child.content for child in heading.children)
            found.append(re.sub(r"[^\w -]", "", words.lower()).replace(" ", "-"))
    repeats = (found[:place].count(it) for place, it in enumerate(found))
    return {f"{it}-{repeat}" if repeat else it for it, repeat in zip(found, repeats, strict=True)}


def links(page):
    """Each relative link, as the path from the root that it leads to and its anchor."""
    for token in inline(page):
        url = urlsplit(token.attrGet("href") or token.attrGet("src") or "")
        if not url.scheme and (url.path or url.fragment):
            path = (ROOT / page).parent / unquote(url.path) if url.path else ROOT / page
            yield path.resolve().relative_to(ROOT).as_posix(), url.fragment


@pytest.mark.parametrize("page", PAGES)
def test_each_link_leads_somewhere(page):
    assert not [
        (path, anchor)
        for path, anchor in links(page)
        if not (ROOT / path).exists() or (anchor and anchor not in anchors(path))
    ]


def test_the_readme_links_to_each_page():
    assert {it for it in PAGES if it.startswith("docs/")} <= dict(links("README.md")).keys()
