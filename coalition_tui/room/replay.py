"""Checking an exported log, line by line, before any of it is believed."""

from pydantic import ValidationError

from coalition_tui.protocol import payloads as p
from coalition_tui.protocol.activity import CALL_EVENTS, Call
from coalition_tui.protocol.errors import CoalitionError, describe, quoted
from coalition_tui.protocol.events import LOG_FORMAT, Event
from coalition_tui.protocol.ids import is_id, parse_id
from coalition_tui.protocol.shape import Shape
from coalition_tui.protocol.views import Message
from coalition_tui.room import fold


class _Opening(Shape):
    """What an export's first line holds besides its event."""

    total: int = 0


class Replay:
    """A room that is rebuilt from an export, one checked event at a time."""

    def __init__(self, room_fold: fold.Fold) -> None:
        self.room = room_fold.new_room("")
        self._fold = room_fold
        self._total = 0
        self._messages: set[int] = set()
        self._keys: set[tuple[str, str]] = set()

    def next(self, line: str | bytes, number: int | None = None) -> Event:
        """The event on this line, if it can follow those before it."""
        try:
            event = Event.model_validate_json(line, strict=True)
            self._check(event)
            if event.seq == 1:
                self._total = _Opening.model_validate_json(line, strict=True).total
            self.room = self._fold.apply(self.room, event)
        except ValidationError as error:
            is_json = error.errors()[0]["type"] != "json_invalid"
            reason = describe(error.errors()) if is_json else "it is not a whole line of JSON."
        except KeyError as error:
            reason = f"the event is about {error}, which is not there."
        except (ValueError, TypeError, AttributeError, OverflowError, CoalitionError) as error:
            reason = f"{str(error).rstrip('.')}."
        else:
            return event
        raise _refusal(number or self.room.seq + 1, reason)

    def finish(self, number: int) -> None:
        """Refuse a file that ends too early, where line `number` would be."""
        if not self.room.seq:
            raise _refusal(1, "the file is empty.")
        if self.room.seq < self._total:
            raise _refusal(number, f"the file ends after {self.room.seq:,} of its {self._total:,} events.")

    def _check(self, event: Event) -> None:
        if event.seq != self.room.seq + 1:
            raise ValueError(f"seq is {event.seq} where {self.room.seq + 1} should follow")
        if (event.seq == 1) != (event.type == p.RoomCreated.TYPE):
            raise ValueError("the first event, and only the first, must create the room")
        if not is_id(event.author.id):
            raise ValueError(f"the author's id {quoted(event.author.id)} is not a valid id")
        if not event.type.isprintable():
            raise ValueError("the type holds a control character")
        if event.seq == 1:
            _check_first(p.RoomCreated.model_validate(event.data))
        elif event.type == p.Posted.TYPE:
            self._check_message(fold.new_message(event))
        elif event.type in CALL_EVENTS:
            call = Call.of(event)
            if not (is_id(call.seat) and call.tool.isprintable()):
                raise ValueError("the call's seat or tool is not valid")
        elif event.about is not None:
            if event.about not in self._messages:
                raise ValueError(f"there is no message {event.about} before it")
            self._check_message(fold.change_message(Message(**dict(event), text=""), event), new=False)

    def _check_message(self, message: Message, *, new: bool = True) -> None:
        if not all(map(is_id, [*message.mentions, *(message.to or ())])):
            raise ValueError("a mention is not an id")
        if new:
            self._messages.add(message.seq)
        if message.key:
            if (message.author.id, message.key) in self._keys:
                raise ValueError("an earlier message has the same sender and key")
            self._keys.add((message.author.id, message.key))


def _refusal(number: int, reason: str) -> CoalitionError:
    return CoalitionError("bad_file", f"line {number}: {reason} Nothing was imported.")


def _check_first(created: p.RoomCreated) -> None:
    if parse_id(created.id) != created.id:
        raise ValueError("the room's id must be in lower case")
    if created.format > LOG_FORMAT:
        raise ValueError(f"format {created.format} is newer than this Coalition reads. Upgrade it")
