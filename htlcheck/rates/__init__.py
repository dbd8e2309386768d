"""Slope inference, and the definition, running and storage of studies."""
