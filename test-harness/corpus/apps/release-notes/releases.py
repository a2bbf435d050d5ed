from opkit import llm

OUTPUT = "CHANGELOG.md"


def render(releases):
    return "".join(f"## {name}\n{release['notes']}\n\n" for name, release in sorted(releases.items()))


async def publish(input, context):
    paths = [path for path in context.list_files("**/*") if path.endswith((".md", ".txt")) and path != OUTPUT]
    sources = [context.read_file(path).strip() for path in paths]
    context.progress(f"Read {len(sources)} files")
    tone = context.ask("Which tone?")
    notes = llm(f"Write release notes in a {tone} tone:\n" + "\n".join(sources))

    def record(state):
        state.setdefault("releases", {})[input["name"]] = {"notes": notes, "sources": sources}

    saved = context.update(record)
    context.write_file(OUTPUT, render(saved["value"]["releases"]))
    return notes


operations = {"publish": publish}
