from rich.console import Console

from guard.demo.chat import Reply
from guard.demo.display import side_by_side


def test_replies_are_shown_as_text_with_the_reason():
    console = Console(width=200, color_system=None)
    guarded = Reply("No idea.", {"x-guard-decision": "abstain", "x-guard-reason": "unfaithful"})
    with console.capture() as shown:
        console.print(side_by_side("[/bold]?", Reply("[red]Bin it.\x1b[2J", {}), guarded))
    for text in ("[/bold]?", "[red]Bin it.", "No idea.", "abstain: unfaithful"):
        assert text in shown.get()
    assert "\x1b" not in shown.get()
