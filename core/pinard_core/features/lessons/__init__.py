"""Lessons: the rules that people have taught a project's agents, kept as Markdown in the vignoble."""
