"""Short, stable descriptions of what shapes a vote, for telling one setup from another."""

from actors.signatures.agents import derived_signature, signature_of, signatures_of
from actors.signatures.rules import describe_code, describe_rules

__all__ = [
    "derived_signature",
    "describe_code",
    "describe_rules",
    "signature_of",
    "signatures_of",
]
