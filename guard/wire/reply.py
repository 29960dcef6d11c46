"""A reply in any dialect: its frames, and the places in them that hold the answer's text.

Edits go by offsets into the whole text and land in those places, so all else leaves as it came.
"""

from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from guard.core.decision import Reason
from guard.core.errors import UnreadableReply
from guard.core.turn import Draft, Passage
from guard.text.sentences import Edit, edited, moved, well_formed
from guard.wire.bodies import Json
from guard.wire.frames import Frame, FrameReader, Framing

_OFFSETS = ("start_index", "end_index", "index")


@dataclass(slots=True)
class Slot:
    """`holder[key]` carries the text from `start` to `end`."""

    frame: Frame
    holder: Any
    key: str | int
    start: int
    end: int
    # It repeats text that other slots have carried.
    copy: bool = False


@dataclass(slots=True)
class Choice:
    pieces: list[str] = field(default_factory=list)
    length: int = 0
    slots: deque[Slot] = field(default_factory=deque)
    quotes: list[str] | None = None
    refused: bool = False
    calls_tool: bool = False
    stopped: bool = False
    # An error or a filter stopped the model.
    failed: bool = False
    # Where a line break was put between two messages. It is in no frame.
    breaks: set[int] = field(default_factory=set)
    # What points into the text: its frame, its offsets, and the place that they count from.
    annotations: list[tuple[Frame, Json, int]] = field(default_factory=list)

    @property
    def text(self) -> str:
        self.pieces[:] = ["".join(self.pieces)]
        return self.pieces[0]

    def add(self, frame: Frame, holder: Any, key: str | int, *, new_line: bool = False) -> None:
        piece = holder[key]
        if not isinstance(piece, str):
            raise TypeError(key)
        if new_line and piece and self.length:
            self.breaks.add(self.length)
            piece = f"\n{piece}"
        self.slots.append(Slot(frame, holder, key, self.length, self.length + len(piece)))
        self.pieces.append(piece)
        self.length += len(piece)

    def repeat(self, frame: Frame, holder: Any, key: str | int, start: int, end: int) -> None:
        """This place will be given the checked text from `start` to `end`, whatever it holds now."""
        self.slots.append(Slot(frame, holder, key, start, end, copy=True))

    def annotate(self, frame: Frame, annotations: Iterable[Json], start: int = 0) -> None:
        self.annotations += [(frame, each, start) for each in annotations if isinstance(each, dict)]

    def move_annotations(self, edits: Sequence[Edit], frame: Frame | None = None) -> None:
        """Those of one frame, or all. Each moves once."""
        due = [each for each in self.annotations if frame in (None, each[0])]
        self.annotations = [each for each in self.annotations if frame not in (None, each[0])]
        for holder, annotation, start in due:
            start += start in self.breaks
            for key in _OFFSETS:
                if isinstance(old := annotation.get(key), int):
                    annotation[key] = moved(start + old, edits) - moved(start, edits)
                    holder.raw = holder.raw if annotation[key] == old else None


class Reply(ABC):
    def __init__(self, framing: Framing) -> None:
        self.framing = framing
        self.choices: dict[int, Choice] = defaultdict(Choice)
        # The upstream's own report of a failure, sent under status 200.
        self.error: Frame | None = None
        # The model was stopped by a limit or a filter.
        self.cut_off = False
        # What the app or the provider says that it retrieved.
        self.passages: tuple[Passage, ...] | None = None
        # The guard asked for those, and the caller did not.
        self.hides_passages = False
        # Why it goes through unchecked, if it does.
        self.passes: Reason | None = None
        # What an abstention keeps of the reply that it replaces.
        self.envelope: dict[str, Any] = {}
        self._held: deque[Frame] = deque()
        self._reader = FrameReader(framing)

    @property
    def calls_tool(self) -> bool:
        return any(choice.calls_tool for choice in self.choices.values())

    @property
    def failed(self) -> bool:
        return bool(self.error or (self.choices and all(choice.failed for choice in self.choices.values())))

    def failure(self) -> bytes:
        """The upstream's own word on why there is no answer, with nothing of a draft."""
        if self.error:
            return self.error.encode(self.framing)
        self._drop_drafts()
        return self.flush()

    def _drop_drafts(self) -> None:
        for index, choice in self.choices.items():
            self.edit(index, [Edit(0, choice.length)])

    @property
    def tokens(self) -> tuple[int, int]:
        """How many the model read and wrote, if the reply says."""
        usage = self.envelope.get("usage")
        given = usage.items() if isinstance(usage, dict) else ()
        counts = {key: count for key, count in given if isinstance(count, int) and count > 0}
        if "prompt_tokens" in counts:
            return counts["prompt_tokens"], counts.get("completion_tokens", 0)
        # Anthropic counts what it read from its cache, and wrote to it, apart.
        read = sum(count for key, count in counts.items() if key.endswith("input_tokens"))
        return read, counts.get("output_tokens", 0)

    @abstractmethod
    def _take(self, frame: Frame) -> None:
        """Note what one frame holds. An unknown shape may raise any lookup or type error."""

    @abstractmethod
    def _end(self) -> bool:
        """Whether the upstream finished its reply."""

    def _changed(self, slot: Slot) -> None:
        """Remove whatever else in the frame spells out the old text."""
        slot.frame.raw = None

    def _repeated(self, data: Any) -> None:  # noqa: B027
        """Remove, from the second half of a split frame, what may be said only once."""

    def _encode(self, frame: Frame) -> bytes:
        return frame.encode(self.framing)

    def feed(self, data: bytes) -> None:
        self._read(self._reader.feed(data))

    def close(self) -> None:
        self._read(self._reader.close())
        if not self.error and not (self._end() and self.choices):
            raise UnreadableReply(
                "The upstream's reply was cut short or holds no answer, so it was withheld."
            )

    def _read(self, frames: list[Frame]) -> None:
        for frame in frames:
            self._held.append(frame)
            try:
                self._take(frame)
            except (LookupError, TypeError, AttributeError, ValueError, OverflowError):
                message = "The upstream's reply has a shape that cannot be checked, so it was withheld."
                raise UnreadableReply(message) from None

    def drafts(self, *, structured: bool = False) -> dict[int, Draft]:
        return {
            index: Draft(
                well_formed(choice.text),
                None if choice.quotes is None else tuple(map(well_formed, choice.quotes)),
                choice.refused,
                choice.calls_tool,
                structured,
            )
            for index, choice in sorted(self.choices.items())
            if self.failed or not choice.failed
        }

    def edit(self, index: int, edits: Sequence[Edit]) -> None:
        choice = self.choices[index]
        while choice.slots:
            self._write(choice, choice.slots.popleft(), edits)
        choice.move_annotations(edits)

    def mend(self, index: int, edits: Sequence[Edit]) -> None:
        """Edits that change what the answer says, so that no copy of it may stay as it was."""
        self.edit(index, edits)

    def withhold(self, index: int, phrase: str, *, structured: bool) -> None:
        """Put the phrase in the place of one choice among several."""
        self.edit(index, [Edit(0, self.choices[index].length, phrase)])

    def flush(self) -> bytes:
        frames, self._held = self._held, deque()
        return b"".join(map(self._encode, frames))

    def release(self, end: int, edits: Sequence[Edit]) -> bytes:
        """The frames that carry the only choice's text up to `end`. The rest stay held."""
        choice, out = self.choices[0], []
        slots = choice.slots
        while slots and slots[0].start < end and not slots[0].copy:
            slot = slots[0]
            # A frame with a second text in it, or with the reply's end, waits for the whole.
            if choice.stopped or (len(slots) > 1 and slots[1].frame is slot.frame):
                break
            slots.popleft()
            while (frame := self._held.popleft()) is not slot.frame:
                choice.move_annotations(edits, frame)
                out.append(self._encode(frame))
            if slot.end > end:
                data, holder = deepcopy((frame.data, slot.holder))
                self._repeated(data)
                self._held.appendleft(Frame(data, fields=frame.fields))
                slots.appendleft(Slot(self._held[0], holder, slot.key, end, slot.end))
                slot.end = end
            self._write(choice, slot, edits)
            out.append(self._encode(frame))
        return b"".join(out)

    def _write(self, choice: Choice, slot: Slot, edits: Sequence[Edit]) -> None:
        text = choice.text
        wanted = edited(text, edits, slot.start, slot.end)
        if slot.start in choice.breaks and not any(edit.start <= slot.start < edit.end for edit in edits):
            wanted = wanted.removeprefix("\n")
        if wanted != slot.holder[slot.key]:
            slot.holder[slot.key] = wanted
            self._changed(slot)
