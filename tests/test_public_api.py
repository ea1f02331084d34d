"""The public names are a promise, and using one loads no more than it needs."""

import pkgutil
import subprocess
import sys

import pytest

import mcpjig
import mcpjig.types

NAMES = """
    Client SyncClient Stdio Http ToolResult Transcript Report Finding Snapshot check diff
    MockServer Fault Cassette OAuth MockAuthServer bench fuzz
    Error UsageError TransportError RpcError ProtocolError ToolError RequestTimeout
"""
TYPES = """
    ArgumentViolation MockContext ReceivedCall Stub
    Case
    Completion Content ElicitationRequest LogMessage Notification Progress Prompt
    PromptArgument PromptMessage PromptResult Reply Resource ResourceContents ResourceTemplate
    SamplingRequest ServerInfo Subscription SyncSubscription SyncTask Task Tool ToolAnnotations
"""


def loaded_by(statement):
    program = f"{statement}\nimport sys\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", program], text=True).split())


@pytest.mark.parametrize(
    ("module", "names"), [(mcpjig, NAMES), (mcpjig.types, TYPES)], ids=["mcpjig", "types"]
)
def test_the_public_names(module, names):
    public = [name for name in dir(module) if not name.startswith("_")]
    assert sorted(module.__all__) == public == sorted(names.split())


@pytest.mark.parametrize("name", NAMES.split())
def test_each_name_resolves(name):
    assert getattr(mcpjig, name).__name__ == name


def test_the_public_modules():
    modules = [module.name for module in pkgutil.iter_modules(mcpjig.__path__)]
    assert [name for name in modules if not name.startswith("_")] == [
        "evals",
        "locust",
        "strategies",
        "types",
    ]


def test_importing_the_package_loads_nothing_else():
    loaded = loaded_by("import mcpjig")
    assert {name for name in loaded if name.startswith("mcpjig.")} == {"mcpjig._version"}
    assert "asyncio" not in loaded


def test_importing_the_clients_loads_no_dependency():
    loaded = loaded_by("from mcpjig import Client, Http, Stdio, SyncClient, types")
    assert "mcpjig._client.client" in loaded
    assert not loaded & {"aiohttp", "jsonschema_rs", "click", "mcp", "fastmcp"}
