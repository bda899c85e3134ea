"""The vocabulary and the pure rules. Nothing here does I/O."""
