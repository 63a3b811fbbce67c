"""Problems that need a person: shown in `status` while they last, and said once in chat."""

from pinard_core.bus.problems import Problems
from pinard_core.daemon.records import Alerted
from pinard_core.model.text import Redactor, headline
from pinard_core.store.records import Store
from pinard_core.system import disk_space


class Alerts:
    """Reports problems. Twenty projects that fail in the same words are one problem, whatever their keys."""

    def __init__(self, store: Store, problems: Problems, redact: Redactor) -> None:
        self._store = store
        self._problems = problems
        self._redact = redact

    def note(self, key: str, text: str) -> None:
        text = self._redact(text)
        self._problems.note(key, text)
        # Even a daemon that cannot save shows its problems.
        with disk_space.unless_full(), self._store.change() as change:
            told = self._told
            change.save(Alerted(texts=told | {key: text}))
            if text not in told.values():
                change.notify(text, "warning")

    def clear(self, key: str) -> None:
        self._problems.clear(key)
        told = dict(self._told)
        if text := told.pop(key, None):
            with disk_space.unless_full(), self._store.change() as change:
                change.save(Alerted(texts=told))
                if text not in told.values():
                    change.notify(f"No longer a problem: {headline(text, 200)}")

    @property
    def _told(self) -> dict[str, str]:
        return (self._store.live(Alerted).get(Alerted().id) or Alerted()).texts
