"""The papers' statements, each with the check that decides it."""
