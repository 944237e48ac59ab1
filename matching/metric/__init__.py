"""How alike two bodies are, and how that is learned."""
