"""Each operation's input and output types, such as `AddNoteInput`.

Editors read them from the generated `types.pyi`. At run time every name is `dict`.
"""


def __getattr__(name: str) -> type:
    if name.startswith("__"):
        raise AttributeError(name)
    return dict
