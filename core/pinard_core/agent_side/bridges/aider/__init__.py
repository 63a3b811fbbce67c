"""Aider, through its Python classes. They are not a public interface, so its version matters."""
