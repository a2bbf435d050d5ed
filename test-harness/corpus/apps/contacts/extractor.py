from openprogram.runtime.agent import llm

FIELDS = ("name", "company", "email")
CONTACT = {
    "type": "object",
    "required": list(FIELDS),
    "additionalProperties": False,
    "properties": {field: {"type": ["string", "null"]} for field in FIELDS},
}


async def extract(payload: dict[str, str], context: object) -> dict[str, str]:
    prompt = (
        f"Extract the contact from this signature. Use null for what is missing.\n\n{payload['signature']}"
    )
    contact = llm(prompt, response_format=CONTACT)
    return {field: (contact[field] or "").strip() for field in FIELDS}


operations = {"extract": extract}
