"""SGLang with its scheduler replaced."""
