"""The family of heads on a frozen encoder."""
