"""The expressions of a description file. They are Jinja's, in its sandbox, and a server's text is only ever a value."""

import json
import posixpath
import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any

from jinja2 import StrictUndefined, TemplateError, TemplateSyntaxError
from jinja2.sandbox import ImmutableSandboxedEnvironment


class NoPreview(Exception):
    """A description does not cover this call. The message says why."""


class _Environment(ImmutableSandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        """Make `answer.items` mean the field of that name, and never the method."""
        if isinstance(obj, dict):
            return obj[attribute] if attribute in obj else self.undefined(name=attribute)
        return super().getattr(obj, attribute)


def _replace_each(text: str, edits: Iterable[Mapping[str, str]], old: str, new: str) -> str:
    for edit in edits:
        if edit[old] not in text:
            raise NoPreview("A text that it replaces was not found exactly.")
        text = text.replace(edit[old], edit[new], 1)
    return text


_ENVIRONMENT = _Environment(undefined=StrictUndefined)
_ENVIRONMENT.filters |= {
    "matches": lambda text, pattern: re.findall(pattern, text),
    "replace_each": _replace_each,
    "path": lambda path: posixpath.normpath(re.sub("^/+", "/", path)),  # which would keep two first slashes
    "parent": posixpath.dirname,
    "int": int,  # Jinja's own would turn anything else into 0
}


@lru_cache(1024)
def _compiled(expression: str) -> Callable[..., Any]:
    return _ENVIRONMENT.compile_expression(expression, undefined_to_none=False)


def checked(expression: str) -> str:
    try:
        _compiled(expression)
    except TemplateSyntaxError as error:
        raise ValueError(f"is not an expression ({error.message}). Text inside one goes in 'single quotes'") from None
    return expression


def evaluate(expression: str, names: Mapping[str, Any]) -> Any:
    """Return the expression's value as JSON. Raises `NoPreview` if it does not fit these values."""
    try:
        value = _compiled(expression)(**names)
        return value if isinstance(value, str | bool) else json.loads(json.dumps(value, default=list))
    except (TypeError, ValueError, LookupError, ArithmeticError, AttributeError, re.error, TemplateError) as error:
        # Only Jinja's own message is sure to hold no value, which could be a secret.
        why = error if isinstance(error, TemplateError) else type(error).__name__
        raise NoPreview(
            f"Its description does not fit this call, at `{' '.join(expression.split())}` ({why})."
        ) from None
