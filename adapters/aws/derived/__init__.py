"""Previews of calls that have no previewer, worked out from botocore's models and IAM's list of actions."""
