"""Numbers that stand beside a text's own vector."""
