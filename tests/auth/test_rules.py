"""Each auth rule, against the servers that trip it and those that must not."""

import cases
import harness
import pytest

import mcpjig
from mcpjig._transport.credentials import Fetcher


@pytest.mark.parametrize("case", cases.load("auth_cases"), ids=str)
def test_case_gives_its_finding(case):
    harness.verify(case)


def test_a_wrong_password_in_the_url_is_inconclusive():
    with mcpjig.MockServer(token="letmein") as mock:
        report = mcpjig.check(mock.url.replace("//", "//me:hunter2@"))
    assert (report.outcome, report.failures) == ("inconclusive", [])
    assert "hunter2" not in repr([report.cases, report.findings])


def test_another_host_is_left_alone_without_a_sign_in(monkeypatch):
    fetched, fetch = [], Fetcher.__call__

    async def only_loopback(self, method, url, headers, body):
        fetched.append(url)
        assert url.startswith("http://127.0.0.1:")
        return await fetch(self, method, url, headers, body)

    monkeypatch.setattr(Fetcher, "__call__", only_loopback)
    with harness.served("auth_cases.RemoteIssuer", "http") as target:
        report = mcpjig.check(target, select="auth/unusable-issuer")
    assert len(fetched) == 1
    assert "contacted only after a sign-in" in report.cases[0].reason
