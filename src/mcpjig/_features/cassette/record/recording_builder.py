"""Builds a recording from the traffic of connections on any thread."""

import bisect
import itertools
import json
import threading
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from mcpjig._core.errors import UsageError
from mcpjig._core.protocol import listings, strict_json
from mcpjig._core.protocol.jsonrpc import Object, object_at, objects_at
from mcpjig._core.protocol.listings import ListingKind
from mcpjig._core.protocol.quoting import excerpt
from mcpjig._core.protocol.revisions import Revision
from mcpjig._core.secrets.known import spellings_of
from mcpjig._core.secrets.masks import unlabelled
from mcpjig._core.secrets.target_secrets import secrets_in
from mcpjig._core.secrets.text_index import TextIndex
from mcpjig._core.values.equality import canonical
from mcpjig._core.values.paths import with_texts
from mcpjig._features.cassette.format.literals import with_literals_marked
from mcpjig._features.cassette.format.recording import Listings, Recorded, Recording
from mcpjig._features.cassette.format.scrubbing import Scrubber, searchable
from mcpjig._features.cassette.format.values import Ignored
from mcpjig._features.cassette.verify.lost_values import looks_lost

_HEAD_MEMBERS = ("server_info", "instructions", "roots", "listings")
_INPUT_KINDS = ("elicitation", "sampling", "roots")

_Part = Recorded | str
"""An exchange, or the name of a member of the head."""


class RecordingBuilder:
    """Keeps exchanges in the order of their requests, which varies less than that of replies."""

    def __init__(
        self,
        scrubber: Scrubber,
        on_problem: Callable[[str], object],
        *,
        onto: Recording | None = None,
        sdks: dict[str, str] | None = None,
        ignore: tuple[str, ...] = (),
        timing: bool = False,
        process_per_connection: bool = False,
    ) -> None:
        self.scrubber = scrubber
        self.on_problem = on_problem
        self.on_change: Callable[[Recorded | None], object] = lambda added: None
        """Called with each added exchange, or with None for any other change."""
        self.lock = threading.RLock()
        self.recording = onto and replace(onto, exchanges=list(onto.exchanges))
        self.has_capabilities = onto is not None
        """Whether the server's capabilities are known."""
        self.listings: Listings = {}
        """The current listings."""
        self.stale: set[ListingKind] = set()
        """The listings that are yet to be asked for, or that may have changed."""
        self.used = False
        """Whether a client has sent anything but `initialize` or `server/discover`."""
        self.amended: set[Recorded] = set()
        """The exchanges that have changed since they were added. Whoever writes them clears it."""
        self._sdks = sdks or {}
        self.ignored = Ignored(ignore)
        self._searched_count = 0
        """How many of the scrubber's secrets the recording has been searched for."""
        inherited = onto.exchanges if onto else []
        self._texts: TextIndex[_Part] = TextIndex()
        """Each part as it is searched, kept since every call may bring a new secret."""
        self._outdated: dict[_Part, None] = dict.fromkeys([*_HEAD_MEMBERS, *inherited])
        """The parts that have changed since their text was made."""
        self._timing = timing
        self._orders = {each: order for order, each in enumerate(inherited, -len(inherited))}
        self._latest: Recorded | None = None
        self.reserve = itertools.count().__next__
        """Returns the next request's position."""
        last = max((recorded.process for recorded in onto.exchanges), default=0) if onto else 0
        processes = itertools.count(last + 1) if process_per_connection else itertools.repeat(1)
        self.next_process = processes.__next__
        """Returns the number of the server process for a new connection."""
        if onto:
            self.listings |= onto.listings
            for recorded in onto.exchanges:
                self.listings |= recorded.listings
        self._inherited = with_texts(self.listings, unlabelled)
        """The listings of `onto` that still hold. Its exchanges may send their masks back."""

    def tool(self, name: str) -> Object | None:
        tools = objects_at(self.listings, "tools")
        return next((tool for tool in tools if tool.get("name") == name), None)

    def take_opening(
        self, revision: Revision, info: Object, opening: Object, client: object
    ) -> None:
        """Record the server's info, once. `opening` is empty if the client skipped discovery."""
        with self.lock:
            if self.has_capabilities or (self.recording and not opening):
                return
            instructions = opening.get("instructions")
            declared = object_at(client)
            inputs = {key: canonical(declared[key]) for key in declared if key in _INPUT_KINDS}
            server_details = {
                "server_info": info,
                "capabilities": object_at(opening, "capabilities"),
                "instructions": instructions if isinstance(instructions, str) else None,
                "client_capabilities": inputs,
            }
            if not self._is_json(server_details, "The server's description of itself"):
                return
            recording = self.recording or Recording(
                revision=revision, sdks=self._sdks, ignore=self.ignored.rules
            )
            self.recording = replace(recording, **self.scrubber.definitions(server_details))
            self.recording.listings |= self.listings
            self.has_capabilities = bool(opening)
            for kind in listings.KINDS:
                if kind.capability in self.recording.capabilities and kind.key not in self.listings:
                    self.mark_stale(kind)
            self._change_head()

    def saw_headers(self, headers: Mapping[str, str]) -> None:
        """No header is recorded, but a server may repeat one in a result."""
        with self.lock:
            self.scrubber.learn(secrets_in(headers))

    def scrub_again(self) -> bool:
        """Mask earlier text for newly learned secrets. Returns whether the head held one."""
        recording, scrubber = self.recording, self.scrubber
        if not recording or not (new := scrubber.learned[self._searched_count :]):
            return False
        self._searched_count += len(new)
        candidates = self._parts_that_may_hold(spellings_of(new))
        found = [part for part in candidates if scrubber.reveals(self._text_of(part))]
        names = [part for part in found if isinstance(part, str)]
        exchanges = self._exchanges_among(found)
        for name in names:
            setattr(recording, name, scrubber.definitions({"": getattr(recording, name)})[""])
            self._outdated[name] = None
        for recorded in exchanges:
            masked = scrubber.exchange(recorded, self.ignored)
            recorded.params, recorded.during, recorded.result, recorded.error = masked.parts
            recorded.secrets = masked.secrets
            recorded.listings = scrubber.definitions(recorded.listings)
            self._mark_amended(recorded)
        if "listings" in names or any(recorded.listings for recorded in exchanges):
            self.listings = scrubber.definitions(self.listings)
        return bool(names)

    def mark_stale(self, kind: ListingKind) -> None:
        with self.lock:
            self.stale.add(kind)

    def take_roots(self, roots: list[Object]) -> None:
        with self.lock:
            if self.recording and not self.recording.roots and self._is_json(roots, "A root"):
                self.recording.roots = self.scrubber.result(roots)
                self._change_head()

    def take_listing(self, kind: ListingKind, listing: list[Object] | Object) -> None:
        """The whole listing, or the error that came in its place."""
        with self.lock:
            if not self._is_json([[listing]], kind.method):
                return
            change = self.scrubber.definitions({kind.key: listing})
            known = self.listings.get(kind.key)
            # A passing error is no reason to forget a listing.
            if known == change[kind.key] or (known is not None and isinstance(listing, dict)):
                return
            if self._inherited.get(kind.key) == with_texts(change[kind.key], unlabelled):
                return
            self._inherited.pop(kind.key, None)
            self.listings |= change
            if self._latest and known is not None:
                self._latest.listings = self._latest.listings | change
                self._amend(self._latest)
            elif self.recording:
                self.recording.listings = self.recording.listings | change
                self._change_head()

    def take_update(self, uri: str) -> None:
        """A resource changed between calls, so the last call is taken for the cause."""
        with self.lock:
            step = self.scrubber.definitions({"updated": uri})
            if self._latest and step not in self._latest.during:
                self._latest.during.append(step)
                self._amend(self._latest)

    def add(self, order: int, recorded: Recorded) -> None:
        with self.lock, strict_json.parses_cached():
            what = f"A reply to {excerpt(recorded.method)}"
            if not self.recording or not self._is_json(recorded.parts, what):
                return
            self._latest = scrubbed = self.scrubber.exchange(
                with_literals_marked(recorded), self.ignored, self._exchanges_that_may_hold
            )
            scrubbed.exact = looks_lost([scrubbed.result, scrubbed.error])
            if not self._timing:
                scrubbed.seconds = None
            self._orders[scrubbed], self._outdated[scrubbed] = order, None
            bisect.insort(self.recording.exchanges, scrubbed, key=self._orders.__getitem__)
            self.on_change(scrubbed)

    def _change_head(self) -> None:
        self._outdated |= dict.fromkeys(_HEAD_MEMBERS)
        self.on_change(None)

    def _amend(self, recorded: Recorded) -> None:
        self._mark_amended(recorded)
        self.on_change(None)

    def _mark_amended(self, recorded: Recorded) -> None:
        self.amended.add(recorded)
        self._outdated[recorded] = None

    def _parts_that_may_hold(self, spellings: Collection[str]) -> list[_Part]:
        for part in self._outdated:
            self._texts.put(part, self._text_of(part))
        self._outdated.clear()
        return self._texts.candidates(spellings)

    def _exchanges_that_may_hold(self, spelling: str) -> list[Recorded]:
        return self._exchanges_among(self._parts_that_may_hold([spelling]))

    def _exchanges_among(self, parts: list[_Part]) -> list[Recorded]:
        """In the order of the recording, since a secret's label comes from the first with it."""
        exchanges = (part for part in parts if isinstance(part, Recorded))
        return sorted(exchanges, key=self._orders.__getitem__)

    def _text_of(self, part: _Part) -> str:
        if isinstance(part, str):
            return json.dumps(getattr(self.recording, part))
        return searchable([*part.parts, part.listings])

    def _is_json(self, value: object, what: str) -> bool:
        """Whether a value could be read back at its depth in the file. If not, reports why."""
        try:
            strict_json.encode(value)
            problem = strict_json.TOO_DEEP.detail if strict_json.is_too_deep([[value]]) else ""
        except UsageError:
            problem = "it holds NaN or Infinity, which JSON lacks"
        if problem:
            self.on_problem(f"{what} is not recorded: {problem}.")
        return not problem
