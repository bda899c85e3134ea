"""The front ends for AWS's own tools: the endpoint of `foreshow run`, and the reading of an `aws` command line."""
