"""Model calls. The host makes them, so no key is ever in this process."""

from __future__ import annotations

from opkit import _host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any


class LLMError(RuntimeError):
    """A failed, refused, empty, cut-off or ill-formed reply."""

    reason: str
    """One of not_configured, invalid_request, authentication, quota, rate_limit, overloaded,
    server, connection, timeout, refused, cut_off, empty and malformed."""
    retryable: bool
    """Whether the same call may succeed later. The host's own retries are already spent."""
    http_status: int | None

    def __init__(
        self,
        message: str,
        reason: str = "server",
        retryable: bool = False,
        http_status: int | None = None,
    ) -> None:
        super().__init__(message)
        self.reason = reason
        self.retryable = retryable
        self.http_status = http_status


def llm(
    prompt: str | Sequence[Mapping[str, Any]],
    *,
    model: str = "",
    effort: str = "",
    response_format: Mapping[str, Any] | None = None,
    timeout_s: float | None = None,
) -> Any:
    """Asks the model and returns its text. Needs the `model.invoke` capability.

    `prompt` is a string, or a list of `{"type": "text", "text": ...}` and
    `{"type": "image", "path": ...}`. With a JSON Schema as `response_format`, the result is a
    value that satisfies it. Raises `LLMError` when there is no good reply.
    """
    parts = [{"type": "text", "text": prompt}] if isinstance(prompt, str) else prompt
    if not isinstance(parts, (list, tuple)):
        raise TypeError(f"the prompt must be a string or a list, not {type(prompt).__name__}")
    try:
        return _host.call(
            "llm",
            parts=[_part(part) for part in parts],
            model=model or None,
            effort=effort or None,
            response_format=response_format,
            timeout_s=timeout_s,
        )
    except _host.RefusedError as refusal:
        error = refusal.details
        raise LLMError(error["message"], error["reason"], error["retryable"], error["http_status"]) from None


def _part(part: object) -> dict[str, str]:
    match part:
        case {"type": "text", "text": str(text)}:
            return {"type": "text", "text": text}
        case {"type": "image", "path": path}:
            return _image(path)
    raise ValueError(
        'each part of a prompt must be {"type": "text", "text": ...} or {"type": "image", "path": ...}'
    )


def _image(path: str) -> dict[str, str]:
    import binascii

    with open(path, "rb") as file:
        data = file.read()
    if data.startswith(b"\x89PNG"):
        kind = "png"
    elif data.startswith(b"\xff\xd8\xff"):
        kind = "jpeg"
    elif data.startswith(b"GIF8"):
        kind = "gif"
    elif data[8:12] == b"WEBP":
        kind = "webp"
    else:
        raise ValueError(f"{path} is not a PNG, JPEG, GIF or WebP image")
    encoded = binascii.b2a_base64(data, newline=False).decode()
    return {"type": "image", "media_type": f"image/{kind}", "base64": encoded}
