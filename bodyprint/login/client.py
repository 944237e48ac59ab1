"""How the `login` commands talk to the service."""

from collections.abc import Callable

import msgspec

from bodyprint.errors import ServiceError
from bodyprint.login import helper
from bodyprint.login.layout import UNIT, Layout
from bodyprint.login.protocol import MAX_ADMIN_BYTES, Answer, Request
from bodyprint.login.reasons import UNAVAILABLE
from capture.errors import InputError

_DEADLINE_S, _SILENCE_S = 3600.0, 30.0  # an import may refit a whole office


def answer_to(layout: Layout, request: Request, say: Callable[[str], None] = print) -> Answer:
    """Raises for all that is not about the person: bad input, or a service that cannot work."""
    try:
        message = msgspec.to_builtins(request)
        answer = Answer(
            **helper.ask(
                str(layout.socket),
                layout.service_uid(),
                message,
                say,
                _DEADLINE_S,
                _SILENCE_S,
                MAX_ADMIN_BYTES,
            )
        )
    except helper.Unreachable as error:
        raise ServiceError(f"{error}. See `systemctl status {UNIT}`.") from error
    if answer.code == "bad-input":
        raise InputError(answer.text)
    if answer.code in UNAVAILABLE:
        raise ServiceError(answer.text)
    return answer


def call[Result](
    layout: Layout, request: Request, kind: type[Result], say: Callable[[str], None] = print
) -> Result:
    answer = answer_to(layout, request, say)
    if answer.code != "done":
        raise InputError(f"{answer.text}. Nothing was stored.")
    return msgspec.convert(answer.result, kind)
