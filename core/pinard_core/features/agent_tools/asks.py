"""The ask that carries an agent's question. Its record adds a button for each choice."""

from pinard_core.model.asks import Kind, Option

KINDS = (Kind("question", {"answer": Option("Type an answer", "Answered", question="What is your answer?")}),)
