"""The ask that carries an agent's question. Its record adds a button for each choice."""

from pinard_core.model.asks import Details, Kind, Option


class Question(Details):
    # The id that the answer's inbox message is to have.
    id: str


_TYPED = Option("Type an answer", "Answered", question="What is your answer?")
QUESTION = Kind("question", {"answer": _TYPED}, details=Question, is_question=True)
