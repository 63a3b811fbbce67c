"""What a person can see in a message besides its typed text, as labelled text, files and the rest."""

import mimetypes
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from urllib.parse import urlsplit

import discord

from pinard_bot.model.platform import File

_WITH_CHILDREN = (discord.ActionRow, discord.Container, discord.SectionComponent)


@dataclass
class Contents:
    paragraphs: list[str] = field(default_factory=list)
    files: list[File] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "\n\n".join(self.paragraphs)

    def add(self, label: str, *lines: str | None) -> None:
        """Add a paragraph, unless it would be a label alone."""
        if body := "\n".join(filter(None, lines)):
            self.paragraphs.append(f"{label}:\n{body}" if label else body)

    def picture(self, copy: str | None) -> None:
        """Add a picture by the address of Discord's copy. Its own could be anywhere, and is never fetched."""
        name = PurePosixPath(urlsplit(copy or "").path).name
        media_type = mimetypes.guess_type(name)[0] or ""
        if copy and media_type.startswith("image/"):
            # Discord does not give its size.
            self.files.append(File(name=name, media_type=media_type, size=0, url=copy))
        else:
            self.left_out.append("an embedded picture")

    def quote(self, label: str, other: discord.Message | discord.MessageSnapshot) -> None:
        """Add all that another message shows."""
        inner = contents_of(other)
        words = "\n\n".join(filter(None, (other.content, inner.text)))
        names = ", ".join(file.name for file in inner.files)
        self.add(label, *(f"> {line}" for line in words.splitlines()), names and f"Attached: {names}")
        self.files += inner.files
        self.left_out += inner.left_out


def contents_of(said: discord.Message | discord.MessageSnapshot) -> Contents:
    found = Contents()
    for embed in said.embeds:
        _embed(found, embed)
    _components(found, said.components)
    found.left_out += [f"a sticker ({sticker.name})" for sticker in said.stickers]
    if said.flags.voice:
        found.left_out.append("a voice message")
    else:
        found.files += map(_file, said.attachments)
    if isinstance(said, discord.Message):
        if poll := said.poll:
            found.add(
                "Poll", poll.question, *(f"- {it.text} (votes: {it.vote_count})" for it in poll.answers)
            )
        if said.activity:
            found.left_out.append("an invitation to an activity")
        for snapshot in said.message_snapshots:
            found.quote("Forwarded message", snapshot)
        _replied_to(found, said)
    return found


def _replied_to(found: Contents, said: discord.Message) -> None:
    # Discord nests one level only: the earlier message comes without the one that it replied to.
    earlier = said.reference.resolved if said.reference and said.type is discord.MessageType.reply else None
    if isinstance(earlier, discord.Message):
        found.quote(f"In reply to {earlier.author.display_name}", earlier)
    elif earlier:
        found.left_out.append("the deleted message that it replies to")


def _file(file: discord.Attachment) -> File:
    media_type = (file.content_type or "").partition(";")[0]
    return File(name=file.filename, media_type=media_type, size=file.size, url=file.url)


def _embed(found: Contents, embed: discord.Embed) -> None:
    found.add(
        # A bot's own embed is its message.
        "" if embed.type == "rich" else "Link preview",
        embed.author.name,
        embed.title,
        # Only a title is drawn as a link.
        embed.title and embed.url,
        embed.description,
        *(f"{entry.name}: {entry.value}" for entry in embed.fields),
        embed.footer.text,
        embed.timestamp.isoformat() if embed.timestamp else None,
    )
    if embed.video.url:
        found.left_out.append("a linked video")
    elif embed.type == "image":
        # A pasted address of a picture.
        found.picture(embed.thumbnail.proxy_url)
    elif embed.image.url:
        found.picture(embed.image.proxy_url)


def _components(found: Contents, components: Iterable[object]) -> None:
    for part in components:
        if isinstance(part, _WITH_CHILDREN):
            _components(found, part.children)
            if isinstance(part, discord.SectionComponent):
                _components(found, [part.accessory])
        elif isinstance(part, discord.TextDisplay):
            found.add("", part.content)
        elif isinstance(part, discord.Button):
            found.add("", " ".join(filter(None, ("Button:", part.label, part.url))))
        elif isinstance(part, discord.SelectMenu):
            found.add("Menu", part.placeholder, *(f"- {option.label}" for option in part.options))
        elif isinstance(part, discord.FileComponent):
            found.files.append(File(name=part.name or "file", size=part.size or 0, url=part.media.url))
        elif isinstance(part, discord.MediaGalleryComponent):
            for item in part.items:
                found.picture(item.media.proxy_url)
        elif isinstance(part, discord.ThumbnailComponent):
            found.left_out.append("a thumbnail")
