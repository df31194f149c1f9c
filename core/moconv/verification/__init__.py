"""Compares a conversion with its source model, each in its own runtime."""

from moconv.verification.comparison import Difference
from moconv.verification.verifier import Culprit, Verification, verify

__all__ = ["Culprit", "Difference", "Verification", "verify"]
