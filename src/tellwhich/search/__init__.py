"""Choosing among candidates: the contest, the blend, tuning and the flowchart."""
