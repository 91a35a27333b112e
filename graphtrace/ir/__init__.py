"""FX text and generated code as data. Parsed with ast, never run."""
