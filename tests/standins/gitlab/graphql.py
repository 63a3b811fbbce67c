"""The one GraphQL query that is known to fit GitLab's schema. Any other is a violation."""

from aiohttp import web

from tests.standins.gitlab.routing import Violation, route

_EDITOR = "query($id: NoteID!) { note(id: $id) { lastEditedBy { username } } }"


@route("POST /api/graphql", "query! variables")
def answer(call):
    """app/graphql/types/notes/note_type.rb."""
    if call.params["query"] != _EDITOR:
        raise Violation("unknown query")
    projects = call.gitlab.projects.values()
    notes = [note for project in projects for mr in project.merge_requests.values() for note in mr.notes]
    note = next((n for n in notes if f"gid://gitlab/Note/{n.id}" == call.params["variables"]["id"]), None)
    shown = note and {"lastEditedBy": note.edited_by and {"username": note.edited_by}}
    return web.json_response({"data": {"note": shown}})
