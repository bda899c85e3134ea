class Unsound(Exception):
    """A receipt, proof, checkpoint or log that must not be trusted."""
