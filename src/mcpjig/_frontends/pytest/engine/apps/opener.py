"""Opening views for one test, and judging them when it ends."""

import contextlib
from collections.abc import Mapping
from typing import Any, Self, Unpack

import pytest

from mcpjig._core.errors import UsageError
from mcpjig._core.protocol.jsonrpc import Object
from mcpjig._core.protocol.listings import TOOLS
from mcpjig._core.protocol.quoting import brief, suggestion
from mcpjig._core.report.model import Finding, Report
from mcpjig._core.rules.selection import Selection
from mcpjig._features.apps.host.display import MAX_HEIGHT, Display, DisplayOptions
from mcpjig._features.apps.host.host import ViewHost, read_view
from mcpjig._features.apps.host.record import ViewRecord
from mcpjig._features.apps.judge.evidence import permissions_needed, what_was_withheld
from mcpjig._features.apps.judge.findings import findings_on
from mcpjig._features.apps.rendering import wait_for_handshake
from mcpjig._frontends.config.servers import ServerConfig
from mcpjig._frontends.pytest.engine.apps.app import App
from mcpjig._frontends.pytest.engine.apps.browser import SharedBrowser
from mcpjig._frontends.pytest.engine.failing import fail, fail_on_error, format_findings
from mcpjig._frontends.pytest.engine.servers.harness import harness_of
from mcpjig._frontends.pytest.engine.servers.matrix import Variant
from mcpjig._wire.client.sync_client import SyncClient
from mcpjig._wire.client.tool_result import ToolResult
from mcpjig._wire.client.tools.gate import Gate, Names, as_names


class AppOpener:
    """What the `jig_app` fixture gives: call it to open a tool's view."""

    def __init__(
        self,
        request: pytest.FixtureRequest,
        variant: Variant,
        client: SyncClient,
        browser: SharedBrowser,
    ) -> None:
        self.client = client
        """The connection that the views' calls go over. It declares the extension."""
        self._request = request
        self._browser = browser
        self._timeout = variant._config.pytest.timeout
        self._gate = variant._source.gate if isinstance(variant._source, ServerConfig) else Gate()
        markers = request.node.iter_markers("jig_ignore")
        marked = [rule for marker in markers for rule in marker.args or ["apps"]]
        self._selection = Selection(ignore=(*marked, *variant._config.check.get("ignore", ())))
        self._hosts: list[ViewHost] = []
        self._open = contextlib.ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._open.close()

    def __call__(
        self,
        tool: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        allow: Names = (),
        allow_network: bool = False,
        **display: Unpack[DisplayOptions],
    ) -> App:
        """Call a tool, and return its view once that has completed the handshake.

        The view may call this tool, those in `allow`, and those that the config allows. `display`
        takes `theme`, `locale`, `width`, `height` and `display_mode`.
        """
        with fail_on_error():
            if unknown := display.keys() - DisplayOptions.__optional_keys__:
                raise UsageError(f"jig_app() takes no {min(unknown)}=.")
            shown = Display(**display)
            browser = self._browser.get(self._request, network=allow_network)
            gate = self._gate | Gate(patterns=as_names(allow))
            starting = self._start(tool, dict(arguments or {}), gate, shown, allow_network)
            host, result = self.client._run(starting)
        self._hosts.append(host)
        self._open.callback(lambda: self.client._run(host.__aexit__()))
        context = browser.new_context(
            viewport={"width": shown.width, "height": shown.height or MAX_HEIGHT},
            color_scheme=shown.theme,
            locale=shown.locale,
        )
        self._open.enter_context(context)
        self._open.callback(lambda: self.client._run(host.tear_down()))
        page = context.new_page()
        page.goto(host.url, wait_until="commit")
        self.client._run(wait_for_handshake(host, self._timeout))
        if not host.record.is_ready:
            self._hosts.remove(host)
            why = self._format(self._findings(host, Selection())) + _withheld_from(host)
            fail(f"The view of {brief(tool)} did not start.\n\n{why}")
        return App(host, page, result, self.client._run, self._timeout)

    async def _start(
        self, name: str, arguments: Object, gate: Gate, display: Display, network: bool
    ) -> tuple[ViewHost, ToolResult]:
        client = self.client._inner
        tools = await client._requester.list_all(TOOLS)
        if not (tool := next((each for each in tools if each.get("name") == name), None)):
            hint = suggestion(str(name), [str(each.get("name")) for each in tools])
            raise UsageError(f"The server lists no tool {brief(name)}.{hint}")
        view = await read_view(client._requester, tool)
        result = await client.call_tool(name, arguments)
        allowed = {name, *(each["name"] for each in gate.allowed(tools))}

        async def may_call(wanted: Object, _: Object) -> bool:
            return wanted["name"] in allowed

        record = ViewRecord(view, tool, arguments, result.raw, client._recorder)
        host = ViewHost(
            record, client._requester, tools, may_call=may_call, display=display, network=network
        )
        return await host.__aenter__(), result

    def _conclude(self, *, has_failed: bool) -> None:
        """Close the views. What went wrong in them fails the test, or else explains its failure."""
        self._open.close()
        hosts, self._hosts = self._hosts, []
        found = [each for host in hosts for each in self._findings(host, self._selection)]
        errors = [finding for finding in found if finding.level == "error"]
        harness_of(self._request.config).monitor.note([f for f in found if f.level == "warning"])
        problems = self._format(errors) + "".join(map(_withheld_from, hosts))
        withheld = (each for host in hosts for each in host.record.of_kind("withheld"))
        if has_failed and problems:
            self._request.node.add_report_section("call", "jig_app", problems.strip())
        elif not has_failed and (errors or any(each.what == "call" for each in withheld)):
            fail(f"Something went wrong in the view.\n\n{problems.strip()}")

    def _findings(self, host: ViewHost, selection: Selection) -> list[Finding]:
        return findings_on(host.record, self.client._inner._session.revision, selection)

    def _format(self, findings: list[Finding]) -> str:
        return (
            format_findings(Report(command="pytest", findings=tuple(findings))) if findings else ""
        )


def _withheld_from(host: ViewHost) -> str:
    withheld = host.record.of_kind("withheld")
    advice = permissions_needed(
        withheld, calls="Name the tool in allow=.", network="Give allow_network=True."
    )
    text = " ".join([what_was_withheld(withheld), *advice])
    return f"\n{host.record.recorder.redactor.text(text)}" if withheld else ""
