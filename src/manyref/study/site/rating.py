"""A rater's screens, from the practice item to the last page."""

from collections.abc import Mapping

from fastapi import Response

from manyref.study.markup import answer_html
from manyref.study.site.context import Turned, Visitor, go
from manyref.study.site.screens import Screen


def show(visitor: Visitor) -> Response:
    """Show a rater their next screen."""
    if not visitor.rater:
        return go("./")
    return _current_page(visitor, visitor.rater, returning="back" in visitor.fields)


def submit(visitor: Visitor) -> Response:
    """Save the numbers of one screen, or say why they were not saved."""
    rater, form = visitor.rater, visitor.fields
    if not rater:
        return visitor.page("cookies.html", 403, unsaved=True)
    if task := visitor.store.next_task(rater):
        screen = Screen.of(task, visitor.site.wording)
        if form.get("screen") == screen.key:
            if screen.faults(form):
                return _current_page(visitor, rater, typed=form)
            visitor.store.answer(rater, task, screen.read(form))
            return go("rate")
    return _out_of_date(visitor, rater)


def ask_to_stop(visitor: Visitor) -> Response:
    """Ask a rater who still has work whether they really want to stop."""
    has_work = visitor.rater and visitor.store.next_task(visitor.rater)
    return visitor.page("stop.html") if has_work else go("rate")


def stop(visitor: Visitor) -> Response:
    """End a visit at the rater's wish."""
    if visitor.rater:
        visitor.store.stop(visitor.rater, delete=visitor.fields.get("delete") == "yes")
    return go("rate")


def _current_page(
    visitor: Visitor, rater: int, typed: Mapping[str, str] | None = None, returning: bool = False
) -> Response:
    """Render the rater's screen, or their last page. `typed` is a form whose faults are to be shown."""
    task, state = visitor.store.next_task(rater), visitor.store.rater(rater)
    if task is None:
        return visitor.last_page(Turned.FULL if state.is_active else state.status, state)
    screen = Screen.of(task, visitor.site.wording)
    return visitor.page(
        "rate.html",
        200 if typed is None else 422,
        task=task,
        screen=screen,
        number=state.groups + 1 if task.group else 0,
        typed=typed or {},
        faults={} if typed is None else screen.faults(typed),
        returning=returning,
        answer_html=answer_html,
    )


def _out_of_date(visitor: Visitor, rater: int) -> Response:
    """Answer a form that is not for the current screen.

    A form that only repeats a saved answer, as a double click does, is ignored. For any other, the
    rater is told that it was not saved.
    """
    form = visitor.fields
    answered = visitor.store.answered(rater, form.get("task", ""), form.get("criterion", ""))
    if answered:
        task, saved = answered
        if Screen.of(task, visitor.site.wording).read(form) == saved:
            return go("rate")
    numbers = [value for name, value in form.items() if name.startswith("rating-")]
    return visitor.page("outdated.html", 409, numbers=numbers, answered=answered is not None)
