"""Say that an extra is missing, as the failure of a service."""

from __future__ import annotations

from composer import ComposerError
from composer.diagnostics import require_extra
from composer.services.errors import ServiceError


def require_extra_for(failure: type[ServiceError], extra: str, module: str, purpose: str) -> None:
    """As `require_extra`, with the kind of error that the service's callers expect."""
    try:
        require_extra(extra, module, purpose)
    except ComposerError as error:
        found = error.diagnostics[0]
        raise failure(found.message, found.fix, code="MISSING_EXTRA") from None
