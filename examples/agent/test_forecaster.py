"""The framework's own MCP client, taken through timeouts, failures and retries.

The model is a script, so these tests need no key and no network.
"""

import pytest
from agents.testing import ScriptedModel, assistant_message, function_call
from forecaster import RETRIES, answer

from mcpjig import Fault

pytestmark = pytest.mark.jig_mock("weather.yaml")


async def what_the_model_reads(mock, city="Oslo"):
    """Runs the agent with a model that asks for one forecast, and gives the tool's output."""
    call = function_call("get_forecast", {"city": city}, call_id="1")
    model = ScriptedModel([[call], [assistant_message("That is all.")]])
    await answer(f"What is the weather in {city}?", model=model, weather_url=mock.url)
    return str(model.calls[-1].input[-1]["output"])


async def test_the_forecast_reaches_the_model(jig_mock):
    assert "Snow" in await what_the_model_reads(jig_mock)
    jig_mock.tools["get_forecast"].assert_called_once_with(city="Oslo")


async def test_it_outlasts_a_timeout_and_then_a_failure(jig_mock):
    jig_mock.inject(Fault("hang", nth=1), Fault("server_error", nth=2))

    assert "Snow" in await what_the_model_reads(jig_mock)

    assert [call.faults for call in jig_mock.calls] == [("hang",), ("server_error",), ()]
    jig_mock.assert_trajectory([("get_forecast", {"city": "Oslo"})] * 3)


async def test_it_gives_up_and_tells_the_model(jig_mock):
    jig_mock.inject(Fault("rpc_error"))

    assert "error" in (await what_the_model_reads(jig_mock)).lower()

    assert jig_mock.tools["get_forecast"].call_count == 1 + RETRIES


async def test_a_tool_error_goes_to_the_model_and_is_not_retried(jig_mock):
    assert "no station in Atlantis" in await what_the_model_reads(jig_mock, "Atlantis")
    jig_mock.tools["get_forecast"].assert_called_once()
