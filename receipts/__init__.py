"""Signing, the Merkle log, and offline verification."""
