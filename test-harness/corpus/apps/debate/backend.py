from opkit import llm


def debate(input, context):
    motion = input["motion"]
    context.progress("Arguing")
    pro = llm("Argue FOR: " + motion)
    con = llm("Argue AGAINST: " + motion)
    verdict = llm(f"JUDGE these:\n{pro}\n{con}")

    def keep(s):
        s.setdefault("debates", {})[motion] = {"pro": pro, "con": con, "verdict": verdict}

    context.update(keep)
    return verdict


operations = {"debate": debate}
