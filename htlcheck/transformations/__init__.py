"""Transformation functions G(a, b), their inverses, and checks of Du's assumptions."""
