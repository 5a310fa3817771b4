"""A refusal in OpenAI's shape, with the status by which a client decides whether to try again."""

import re
from collections.abc import Mapping
from typing import Any

from starlette.responses import JSONResponse

from playground.engines.loading.checkpoint import LoadError
from playground.runs.kinds.sample.completion_request import ContextExceeded
from playground.ui.runs import for_visitor
from playground.ui.transport import Busy, Refusal


class ApiError(Refusal):
    def __init__(self, message: str, status: int = 400, *, param: str | None = None, code: str | None = None) -> None:
        super().__init__(message, status)
        self.param, self.code = param, code

    def body(self) -> dict[str, Any]:
        kind = {429: "rate_limit_error", 500: "server_error"}.get(self.status, "invalid_request_error")
        return {"error": {"message": str(self), "type": kind, "param": self.param, "code": self.code}}

    def response(self) -> JSONResponse:
        return JSONResponse(self.body(), self.status)


def unsupported(field: str, why: str) -> ApiError:
    return ApiError(f"{field} is not supported: {why}.", param=field, code="unsupported_parameter")


def api_error(error: Exception, names: Mapping[str, str]) -> ApiError:
    """`names` has each field that the client sent: our name for it, and then the client's."""
    if isinstance(error, ApiError):
        return error
    error = for_visitor(error)
    message = str(error)
    if isinstance(error, Refusal):
        return ApiError(message, error.status, code="rate_limit_exceeded" if isinstance(error, Busy) else None)
    if message.startswith("ZeroGPU quota"):
        return ApiError(message, 429, code="insufficient_quota")
    if isinstance(error.__cause__, LoadError):
        return ApiError(message, 500, code="model_not_loaded")
    theirs = re.sub(r"\w+", lambda word: names.get(word[0], word[0]), message)
    if isinstance(error, ContextExceeded):
        return ApiError(theirs, param=error.field, code="context_length_exceeded")
    return ApiError(theirs, param=names.get(re.split(r"\W", message)[0]))  # It begins with the field that is at fault.
