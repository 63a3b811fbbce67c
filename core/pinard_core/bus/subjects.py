"""Every subject, stream and consumer name. `docs/architecture.md` says what each carries."""

from dataclasses import dataclass

from pinard_core.model.names import digest
from pinard_core.model.sessions import Address

# Shared by every vignoble on a server, and with the Go tool of the same name.
EVENTS = "pinard-agent-events"
INBOXES = "pinard-inboxes"
ISSUES = "pinard-issues"
NOTIFICATIONS = "pinard-notifications"
SCHEDULES = "pinard-scheduler-events"


@dataclass(frozen=True)
class Consumer:
    stream: str
    name: str
    subject: str


@dataclass(frozen=True)
class Subjects:
    vignoble: str

    def agent(self, address: Address | None, rest: str) -> str:
        """A session's subject or, with no address, the pattern for every session's."""
        parcelle, session = (address.parcelle, address.session) if address else ("*", "*")
        return f"pinard.{self.vignoble}.parcelles.{parcelle}.agents.{session}.{rest}"

    def address_in(self, subject: str) -> Address:
        tokens = subject.split(".")
        return Address(vignoble=self.vignoble, parcelle=tokens[3], session=tokens[5])

    def sender_in(self, subject: str) -> tuple[str, str]:
        """The principal of a command, a query or a host's request, and what it wants."""
        principal, _, wanted = subject.split(".", 3)[3].partition(".")
        return principal, wanted

    def command(self, principal: str, verb: str) -> str:
        return f"pinard.{self.vignoble}.commands.{principal}.{verb}"

    def query(self, principal: str, verb: str) -> str:
        return f"pinard.{self.vignoble}.queries.{principal}.{verb}"

    def result(self, principal: str, command: str) -> str:
        return f"pinard.{self.vignoble}.results.{principal}.{digest(command)}"

    def gate(self, principal: str) -> str:
        return f"pinard.{self.vignoble}.gate.{principal}"

    def host(self, principal: str) -> str:
        return f"pinard.{self.vignoble}.hosts.{principal}"

    def order(self, principal: str, verb: str) -> str:
        return f"pinard.{self.vignoble}.orders.{principal}.{verb}"

    def remote_worker(self, session: str, moves: int | str) -> str:
        return f"pinard.{self.vignoble}.workers.{session}.{moves}"

    def notifications(self, parcelle: str = "") -> str:
        about = f".parcelles.{parcelle}" if parcelle else ""
        return f"pinard.{self.vignoble}{about}.notifications"

    @property
    def alerts(self) -> str:
        return f"pinard.{self.vignoble}.alerts"

    @property
    def collect(self) -> str:
        """`pinard gc`'s request. Only the daemon's own credential can make it."""
        return f"pinard.{self.vignoble}.gc"

    def issues(self, what: str) -> str:
        return f"pinard.{self.vignoble}.issues.{what}"

    def schedule(self, name: str, status: str) -> str:
        return f"pinard.{self.vignoble}.schedules.{name}.{status}"

    def chunk(self, file: str, number: int | str) -> str:
        return f"pinard.{self.vignoble}.files.{file}.{number}"

    def fetch_chunk(self, file: str, number: int | str) -> str:
        return f"$JS.API.DIRECT.GET.{self.own('files')}.{self.chunk(file, number)}"

    def own(self, name: str) -> str:
        """A stream or bucket that belongs to this vignoble alone."""
        return f"pinard-{self.vignoble}-{name}"

    def inbox(self, address: Address) -> Consumer:
        return Consumer(INBOXES, f"inbox-{self.vignoble}-{address.session}", self.agent(address, "inbox"))

    def control(self, address: Address) -> Consumer:
        return Consumer(self.own("control"), f"control-{address.session}", self.agent(address, "control"))

    @property
    def daemon_commands(self) -> Consumer:
        return Consumer(self.own("commands"), "daemon", self.command("*", "*"))

    @property
    def daemon_events(self) -> Consumer:
        return Consumer(EVENTS, f"daemon-{self.vignoble}", self.agent(None, "events.>"))
