"""One module or folder for each service: its kinds of resource, its previewers, and how its resources depend on others.

Every module here is loaded, so a new service is a new file and nothing else.
"""

import importlib
import pkgutil

from foreshow.adapters.aws.model.registry import PREVIEWERS
from foreshow.adapters.aws.model.source import READS

for _module in pkgutil.walk_packages(__path__, f"{__name__}."):
    importlib.import_module(_module.name)

__all__ = ["PREVIEWERS", "READS"]
