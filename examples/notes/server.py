"""A notebook for a model: a small FastMCP server that keeps its notes in memory.

Run it with `python server.py`, or test it with `pytest` in this folder.
"""

import itertools
from contextlib import asynccontextmanager
from typing import Annotated

from fastmcp import Context, FastMCP
from fastmcp.exceptions import ResourceError, ToolError
from mcp import types
from pydantic import BaseModel, Field

READS = {"readOnlyHint": True, "openWorldHint": False}
ADDS = {"readOnlyHint": False, "destructiveHint": False, "openWorldHint": False}
DELETES = {"readOnlyHint": False, "destructiveHint": True, "openWorldHint": False}

NoteId = Annotated[
    int, Field(ge=1, description="A note's id, as search_notes gives it.", examples=[1])
]


class Note(BaseModel):
    id: int = Field(description="The id that read_note and delete_note take.")
    title: str = Field(description="What the note is about, in one line.")
    body: str = Field(description="The note's text.")


class Matches(BaseModel):
    notes: list[Note] = Field(description="The matching notes, oldest first.")
    total: int = Field(description="How many notes match, including those past the limit.")


class Confirmation(BaseModel):
    confirm: bool = Field(description="Delete the note for good.")


class Notebook:
    def __init__(self) -> None:
        self.notes: dict[int, Note] = {}
        self._ids = itertools.count(1)

    def add(self, title: str, body: str) -> Note:
        note = Note(id=next(self._ids), title=title, body=body)
        self.notes[note.id] = note
        return note

    def get(self, note_id: int) -> Note:
        if note_id not in self.notes:
            raise ToolError(f"No note has the note_id {note_id}. Find ids with search_notes.")
        return self.notes[note_id]


@asynccontextmanager
async def lifespan(server: FastMCP):
    notebook = Notebook()
    notebook.add("Welcome", "This notebook keeps short notes until the server stops.")
    yield {"notebook": notebook}


mcp = FastMCP(
    "notes",
    version="1.0.0",
    instructions="Keeps the user's short notes. Search before you add, to avoid duplicates.",
    lifespan=lifespan,
)


def notebook_of(ctx: Context) -> Notebook:
    return ctx.lifespan_context["notebook"]


@mcp.tool(title="Add a note", annotations=ADDS)
async def add_note(
    title: Annotated[str, Field(min_length=1, max_length=80, description="A one-line title.")],
    ctx: Context,
    body: Annotated[str, Field(max_length=10_000, description="The note's text.")] = "",
) -> Note:
    """Save a new note and return it with its id. Use it when the user wants something kept."""
    notebook = notebook_of(ctx)
    if any(note.title == title for note in notebook.notes.values()):
        raise ToolError(f"A note already has the title {title!r}. Choose another title.")
    return notebook.add(title, body)


@mcp.tool(title="Read a note", annotations=READS)
async def read_note(note_id: NoteId, ctx: Context) -> Note:
    """Return one note by its id. If you do not know the id, use search_notes."""
    return notebook_of(ctx).get(note_id)


@mcp.tool(title="Search the notes", annotations=READS)
async def search_notes(
    query: Annotated[
        str, Field(description="Text to look for. Empty matches every note.", examples=["welcome"])
    ],
    ctx: Context,
    limit: Annotated[int, Field(ge=1, le=50, description="The most notes to return.")] = 10,
) -> Matches:
    """Find the notes whose title or body contains some text, in upper or lower case."""
    notes = list(notebook_of(ctx).notes.values())
    found = [note for note in notes if query.casefold() in f"{note.title}\n{note.body}".casefold()]
    await ctx.report_progress(len(notes), len(notes), "Searched every note")
    return Matches(notes=found[:limit], total=len(found))


@mcp.tool(title="Delete a note", annotations=DELETES)
async def delete_note(note_id: NoteId, ctx: Context) -> str | types.InputRequiredResult:
    """Delete one note for good, after asking the user to confirm. Says what was done."""
    notebook = notebook_of(ctx)
    note = notebook.get(note_id)
    question = f"Delete the note {note.title!r}?"
    if ctx.request_context.protocol_version < "2026-07-28":
        answer = await ctx.elicit(question, Confirmation)
        confirmed = answer.action == "accept" and answer.data.confirm
    elif answer := (ctx.input_responses or {}).get("delete"):
        confirmed = answer.action == "accept" and answer.content["confirm"]
    else:
        # A stateless server cannot send a request. It returns its question and is called again.
        form = types.ElicitRequestFormParams(
            message=question, requested_schema=Confirmation.model_json_schema()
        )
        return types.InputRequiredResult(
            input_requests={"delete": types.ElicitRequest(params=form)}
        )
    if not confirmed:
        return f"Kept {note.title!r}, because the user did not confirm."
    del notebook.notes[note_id]
    await ctx.info(f"Deleted note {note_id}")
    return f"Deleted {note.title!r}."


@mcp.resource("notes://index", title="Index of notes", mime_type="text/markdown")
async def index(ctx: Context) -> str:
    """The id and title of every note."""
    return "\n".join(f"{note.id}. {note.title}" for note in notebook_of(ctx).notes.values())


@mcp.resource("notes://note/{note_id}", title="A note", mime_type="text/markdown")
async def note_page(note_id: int, ctx: Context) -> str:
    """One note, as Markdown."""
    if not (note := notebook_of(ctx).notes.get(note_id)):
        raise ResourceError(f"No note has the id {note_id}. notes://index lists them.")
    return f"# {note.title}\n\n{note.body}"


@mcp.prompt(title="Summarise notes")
def summarise(topic: Annotated[str, Field(description="What the notes should be about.")]) -> str:
    """Summarise what the notes say about a topic."""
    return f"Search my notes for {topic!r}, and summarise them in three sentences."


if __name__ == "__main__":
    mcp.run(show_banner=False)
