"""A strict stand-in for Microsoft Graph and its sign-in service.

A comment in brackets names the source of a quirk: a page of Microsoft's reference, which is kept in the repository
microsoftgraph/microsoft-graph-docs-contrib, or a public report. "[assumed]" marks what no source that was read settles.
"""

from foreshow.demo.microsoft.server import GraphServer

__all__ = ["GraphServer"]
