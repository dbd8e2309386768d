"""Every claim of the ledger that no other file here confirms, so a new one needs no new test."""

import re
from pathlib import Path

import pytest

from htlcheck.claims.ledger import LEDGER
from htlcheck.claims.proof import Proof

TESTS = "".join(path.read_text("utf-8") for path in Path(__file__).parent.glob("test_*.py"))
NAMED = re.findall(r'confirm\("([\w-]+)"', TESTS)


@pytest.mark.slow
@pytest.mark.parametrize("claim_id", [each for each in LEDGER if each not in NAMED])
def test_a_claim_has_its_expected_verdict(claim_id, confirm):
    claim = LEDGER[claim_id]
    confirm(claim_id, claim.expected, any(isinstance(check, Proof) for check in claim.checks))
