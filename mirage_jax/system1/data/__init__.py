"""What System 1 trains on: its vocabulary, random grammars and inputs, and their labels."""
