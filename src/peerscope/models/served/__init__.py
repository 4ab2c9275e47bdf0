"""Models behind an HTTP API: OpenAI, Azure, Anthropic and servers compatible with them."""
