"""System 2: extractors that induce an explicit grammar from example pairs."""
