//! The scripts that stand for files of other kinds.

use serde_json::Value;

use crate::position::Position;
use crate::text::quote;
use crate::unit::{Finding, Kind};

/// In the script for a `?inline` sheet, this string stands for the finished CSS.
pub(crate) const SHEET_TEXT: &str = "\"__opkit_sheet_text__\"";

pub(super) fn default_export(text: &str) -> String {
    format!("export default {};", quote(text))
}

/// The names that a JSON file exports.
pub(super) fn json_exports(text: &str) -> Result<Vec<String>, Finding> {
    let value: Value = serde_json::from_str(text).map_err(|error| {
        let at = Position { line: error.line().max(1) as u32, column: error.column().max(1) as u32 };
        let message = error.to_string();
        Finding::new(Kind::Syntax(message.split(" at line ").next().unwrap_or_default().to_owned()), at)
    })?;
    let keys = value.as_object().into_iter().flat_map(|object| object.keys()).filter(|key| *key != "default");
    Ok(std::iter::once("default").chain(keys.map(String::as_str)).map(str::to_owned).collect())
}

pub(super) fn json(text: &str, exports: &[String]) -> String {
    format!("const data = JSON.parse({});export default data;{}", quote(text), members("data", &exports[1..]))
}

fn members(object: &str, names: &[String]) -> String {
    let export = |(index, name): (usize, &String)| {
        let name = quote(name);
        format!("const member{index} = {object}[{name}];export {{ member{index} as {name} }};")
    };
    names.iter().enumerate().map(export).collect()
}

/// `import init from "./add.wasm?init"`.
pub(super) fn wasm_init(file_name: &str) -> String {
    let from = quote(&format!("./{file_name}?url"));
    format!(
        "import url from {from};\
         export default async (imports) => (await WebAssembly.instantiateStreaming(fetch(url), imports)).instance;"
    )
}

/// `import { add } from "./add.wasm"`: the module's own imports are imported for it.
pub(super) fn wasm(file_name: &str, bytes: &[u8]) -> Option<String> {
    let interface = super::wasm::interface(bytes).ok()?;
    let mut script = format!("import init from {};", quote(&format!("./{file_name}?init")));
    let mut imports = String::new();
    for (index, module) in interface.modules.iter().enumerate() {
        script += &format!("import * as module{index} from {};", quote(module));
        imports += &format!("{}: module{index},", quote(module));
    }
    Some(format!(
        "{script}const instance = await init({{{imports}}});{}",
        members("instance.exports", &interface.exports)
    ))
}
