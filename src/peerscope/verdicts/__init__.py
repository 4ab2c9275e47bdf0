"""Typed figures, the one judge of them, and remedies. Knows no study."""
