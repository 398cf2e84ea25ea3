"""The search: propose, screen, fit, score, survive."""
