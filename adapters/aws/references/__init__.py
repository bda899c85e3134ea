"""The index of references: which resource's configuration names which other resource.

Start at `search.py`. `table.py` has a row for each kind of configuration that is read.
"""
