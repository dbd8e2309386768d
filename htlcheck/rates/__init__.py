"""Slopes, their verdicts, and the allocation of replicates: statistics only."""
