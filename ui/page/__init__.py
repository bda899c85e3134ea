"""The review page."""

from foreshow.ui.page.routes import mount

__all__ = ["mount"]
