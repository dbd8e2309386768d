"""Reading what users bring: their code and their tables."""
