"""Stand-in services and a sample world, for `foreshow demo` and for the tests."""
