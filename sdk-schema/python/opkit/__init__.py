"""What an opkit backend imports: `Context`, `llm` and `LLMError`."""

from opkit._context import Context
from opkit._llm import LLMError, llm

__all__ = ["Context", "LLMError", "llm"]
