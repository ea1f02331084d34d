"""Making a server reachable over one transport, for as long as tests need it."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Self

import pytest

from mcpjig._client.requester import Requester
from mcpjig._client.supervision import Supervisor
from mcpjig._client.sync_client import LoopThread
from mcpjig._config.servers import Server
from mcpjig._errors import UsageError
from mcpjig._pytest.engine.matrix import Variant
from mcpjig._pytest.engine.sources import Source, target_of
from mcpjig._transcript.recorder import Recorder
from mcpjig._transport.forking import Forks
from mcpjig._transport.hosting import Host
from mcpjig._transport.targets import Hosted, Http, InMemory, Target, describe, secrets_of

if TYPE_CHECKING:
    from mcpjig._transport.object_hosting import ObjectHost


class JigTarget(Supervisor):
    """The server under test. Give it to a client, or to any function that takes a target."""

    def __init__(
        self,
        source: Source,
        transport: str,
        variant: Variant,
        *,
        forks: Forks | None,
        on_connection: Callable[["JigTarget", Requester], None],
    ) -> None:
        self.transport = transport
        self.revision = variant.revision
        self._source = source
        self._variant = variant
        self._forks = forks
        self._on_connection = on_connection
        self._name = ""
        self._secrets: list[str] = []
        self._host_log = Recorder()
        """What a process that serves HTTP has printed."""
        self._running = contextlib.ExitStack()

    def __repr__(self) -> str:
        return f"<jig_target {self._name} over {self.transport}>"

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as running:
            self.target = self._start(running)
            self._running = running.pop_all()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._running.close()

    @property
    def url(self) -> str:
        """Where any other client can reach the server."""
        if isinstance(self.target, Http):
            return self.target.url
        raise UsageError(
            f"Over {self.transport} a server has no URL. "
            'Mark the test with jig_server(transports=["http"]).'
        )

    def watch(self, requester: Requester) -> None:
        requester.session.recorder.redactor.learn(self._secrets)
        self._on_connection(self, requester)

    def _start(self, running: contextlib.ExitStack) -> Target:
        if isinstance(self._source, Server) and self.transport == "memory":
            patch = running.enter_context(pytest.MonkeyPatch.context())
            for name, value in self._source.env.items():
                patch.setenv(name, value)
        target = target_of(self._source, self.transport)
        self._name, self._secrets = describe(target), secrets_of(target)
        self._host_log.redactor.learn(self._secrets)
        target = self._forks.speed_up(target) if self._forks else target
        if isinstance(target, Hosted):
            return running.enter_context(self._hosting(partial(Host, target, self._host_log)))
        if isinstance(target, InMemory) and self.transport != "memory":
            from mcpjig._transport.object_hosting import ObjectHost

            make_host = partial(ObjectHost, target.server, self.transport)
            return running.enter_context(self._hosting(make_host))
        return target

    @contextlib.contextmanager
    def _hosting(self, make_host: Callable[[], "Host | ObjectHost"]) -> Iterator[Http]:
        async def on_its_loop() -> "Host | ObjectHost":
            return make_host()

        with LoopThread() as thread:
            host = thread.run(on_its_loop())
            try:
                yield thread.run(host.start(self._variant._config.pytest.timeout))
            finally:
                thread.run(host.stop())
