"""The stages that the methods share, each a few steps on an engine."""
