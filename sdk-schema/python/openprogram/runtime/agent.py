from opkit import LLMError, llm

__all__ = ["LLMError", "llm"]
