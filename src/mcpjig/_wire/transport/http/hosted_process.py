"""Starting a command that serves HTTP, on a free loopback port."""

import asyncio
import dataclasses
import socket

from mcpjig._core.errors import TransportError
from mcpjig._core.transcript.recorder import Recorder
from mcpjig._wire.transport.process.child import SETTLE_GRACE, Process
from mcpjig._wire.transport.targets import Hosted, Http, words_of

POLL_INTERVAL = 0.02


class HostedProcess:
    def __init__(self, target: Hosted, recorder: Recorder) -> None:
        self._target = target
        self._recorder = recorder
        self._ending: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        # Over HTTP, stdout is just another log.
        self._process = Process(recorder, on_stdout=recorder.add_stderr, on_end=self._on_end)

    async def start(self, timeout: float) -> Http:
        """Returns once the port accepts connections."""
        with socket.create_server(("127.0.0.1", 0)) as placeholder:
            port = placeholder.getsockname()[1]
        process = self._target.process
        command = [word.replace("{port}", str(port)) for word in words_of(process)]
        env = {name: str(text).replace("{port}", str(port)) for name, text in process.env.items()}
        await self._process.start(dataclasses.replace(process, command=command, env=env))
        late = f"The server did not listen on port {port} within {timeout:g} s."
        async with self._process.clock.limit(timeout, lambda: self._failure(late)):
            while not await _accepts(port):
                if self._ending.done():
                    how = self._ending.result()
                    raise self._failure(f"{how} before it listened on port {port}.")
                await asyncio.sleep(POLL_INTERVAL)
        url = f"http://127.0.0.1:{port}{self._target.path}"
        return Http(url, legacy_sse=self._target.legacy_sse, _tmp=self._process.tmp)

    @property
    def pid(self) -> int:
        return self._process.pid

    async def ending(self) -> str:
        """How the process ended, or "". It waits briefly, since sockets close before an exit."""
        await self._process.clock.wait([self._ending], SETTLE_GRACE)
        return self._ending.result() if self._ending.done() else ""

    async def stop(self) -> None:
        await self._process.stop(by_eof=False)

    def _failure(self, problem: str) -> TransportError:
        return TransportError("\n".join([problem, *self._recorder.stderr_tail()]))

    def _on_end(self, how: str) -> None:
        if not self._ending.done():
            self._ending.set_result(how)


async def _accepts(port: int) -> bool:
    with socket.socket() as probe:
        probe.setblocking(False)
        try:
            await asyncio.get_running_loop().sock_connect(probe, ("127.0.0.1", port))
            # A probe that happens to be given that very port connects to itself.
            return bool(probe.getsockname()[1] != port)
        except OSError:
            return False
