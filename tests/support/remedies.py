"""Applies the edits of a what-if, as a client of the JSON would."""


def applied(text, edits):
    lines = dict(enumerate(text.split("\n"), 1)) | {edit["line"]: edit["text"] for edit in edits}
    return "\n".join(line for line in lines.values() if line is not None)


def with_edits(conditions):
    """The what-ifs that are edits, of one function's conditions, each once."""
    trials = (trial for condition in conditions for trial in condition["what_if"] if trial["edits"])
    return list({repr(trial["edits"]): trial for trial in trials}.values())
