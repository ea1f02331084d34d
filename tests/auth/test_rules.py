"""Each auth rule, against the servers that trip it and those that must not."""

import cases
import harness
import pytest


@pytest.mark.parametrize("case", cases.load("auth_cases"), ids=str)
def test_case_gives_its_finding(case):
    harness.verify(case)
