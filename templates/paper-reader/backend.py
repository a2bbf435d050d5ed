"""The operations that application.json declares. Paths are relative to the project."""

from opkit import Context, llm
from opkit.types import ListPapersInput, ReadPaperInput, SummarizeInput

PAPER_ENDINGS = (".md", ".txt", ".tex")
# A result may be 1 MiB, and a character takes up to four bytes.
LONGEST_PAPER = 200_000


def list_papers(input: ListPapersInput, context: Context) -> list[str]:
    return [path for path in context.list_files("**/*") if is_paper(path)]


def is_paper(path: str) -> bool:
    tucked_away = any(part.startswith(".") or part == "node_modules" for part in path.split("/"))
    return path.lower().endswith(PAPER_ENDINGS) and not tucked_away


def read_paper(input: ReadPaperInput, context: Context) -> str:
    if not is_paper(input["path"]):
        raise ValueError(f"{input['path']} is not one of the project's papers.")
    text = context.read_file(input["path"])
    if len(text) > LONGEST_PAPER:
        raise ValueError(f"This paper is longer than {LONGEST_PAPER:,} characters. Split it to read it here.")
    return text


def summarize(input: SummarizeInput, context: Context) -> str:
    path = input["path"]
    text = read_paper({"path": path}, context)
    # The run waits here, for as long as it takes, even with every view closed.
    reader = context.ask("Who is this summary for?", schema={"type": "string"})
    summary: str = llm(f"Summarize this paper in one paragraph. The reader: {reader}\n\n{text}")
    context.update(lambda state: {**state, "summaries": {**state.get("summaries", {}), path: summary}})
    return summary


operations = {"list_papers": list_papers, "read_paper": read_paper, "summarize": summarize}
