//! Remedies for a reader who has tools and no shell.

use opkit_sdk_schema::Diagnostic;

/// Wordings of the command line, and what an agent does instead.
const REWORDED: [(&str, &str); 12] = [
    ("`opkit register DIR`", "`register`"),
    ("`opkit new DIR`", "`create`"),
    ("Run `opkit check` on the app", "Call `check` on its draft"),
    ("`opkit verify`", "`verify`"),
    ("`opkit list`", "`list`"),
    ("`opkit rollback`", "`rollback`"),
    ("Wait, or cancel: `opkit cancel ", "Wait, or call `cancel` on the run `"),
    ("Name one, as with --project DIR", "Give `project`, the absolute path of a folder"),
    (", or pass --replace to take over the id and its data", ""),
    ("needs --trust", "cannot be used"),
    (": `--save-scenarios` writes one", ", in `scenarios/`"),
    (" If it is only slow, raise `--patience`.", ""),
];
const FOR_THE_USER: &str =
    "Commands and their options are the user's to run: no tool does this, so ask them.";

pub fn for_tools(diagnostic: &Diagnostic) -> Option<String> {
    let lines: Vec<_> = diagnostic.hint.as_deref()?.lines().filter_map(reworded).collect();
    let hint = lines.join("\n");
    let names_command = hint.contains("`opkit ") || hint.contains(" --trust");
    Some(if names_command && !hint.contains("Ask them") { format!("{hint} {FOR_THE_USER}") } else { hint })
}

fn reworded(line: &str) -> Option<String> {
    let Some(command) = line.strip_prefix("Replay: ") else {
        return Some(
            REWORDED.iter().fold(line.to_owned(), |line, (command, tool)| line.replace(command, tool)),
        );
    };
    let case = shlex::split(command)?.pop().filter(|case| case.contains('/'))?;
    Some(format!("To replay only this, call verify with \"case\": {}.", serde_json::json!(case)))
}
