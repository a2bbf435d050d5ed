"""The review: one model call for each file, and one save when all have answered."""

from typing import Any

from opkit import Context, llm
from opkit.types import ReviewInput

from .changes import diff_path, find_change, parse

BRIEFS = {
    "Bugs only": "Report only defects: wrong results, lost data, security holes.",
    "Everything": "Report defects, and also unclear names, missing tests and needless complexity.",
}

FINDINGS_SCHEMA = {
    "type": "object",
    "properties": {
        "findings": {
            "type": "array",
            "items": {
                "type": "object",
                "properties": {
                    "line": {"type": "integer", "description": "The line's number in the new file."},
                    "severity": {"type": "string", "enum": ["high", "medium", "low"]},
                    "message": {"type": "string"},
                },
                "required": ["line", "severity", "message"],
                "additionalProperties": False,
            },
        }
    },
    "required": ["findings"],
    "additionalProperties": False,
}


def review(input: ReviewInput, context: Context) -> int:
    change = find_change(context.load()["value"], input["id"])
    files = parse(diff_path(change["id"], context).read_text(encoding="utf-8"))
    brief = BRIEFS[context.ask("What should the review look for?", schema={"enum": list(BRIEFS)})]

    findings: list[dict[str, Any]] = []
    for done, file in enumerate(files):
        context.progress({"path": file.path, "done": done, "total": len(files)})
        prompt = f"Review this part of the change “{change['title']}”. {brief}\n\n{file}"
        for found in llm(prompt, response_format=FINDINGS_SCHEMA)["findings"]:
            findings.append(
                {**found, "id": f"{context.run_id}-{len(findings)}", "path": file.path, "resolved": False}
            )

    context.update(lambda state: find_change(state, change["id"]).update(findings=findings))
    return len(findings)
