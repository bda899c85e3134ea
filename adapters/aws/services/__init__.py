"""One module for each service: its kinds of resource, its rules, and how its resources depend on others.

Every module here is loaded, so a new service is a new file and nothing else.
"""

import importlib
import pkgutil

from foreshow.adapters.aws.service import READS, RULES

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")

__all__ = ["READS", "RULES"]
