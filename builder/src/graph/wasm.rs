//! Reads the names that a WebAssembly module imports from and exports.

use std::collections::BTreeSet;

use wasmparser::{Parser, Payload};

#[derive(Default)]
pub(super) struct Interface {
    pub modules: BTreeSet<String>,
    pub exports: Vec<String>,
}

pub(super) fn interface(bytes: &[u8]) -> wasmparser::Result<Interface> {
    let mut interface = Interface::default();
    for payload in Parser::new(0).parse_all(bytes) {
        match payload? {
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    interface.modules.insert(import?.module.to_owned());
                }
            }
            Payload::ExportSection(exports) => {
                for export in exports {
                    interface.exports.push(export?.name.to_owned());
                }
            }
            _ => {}
        }
    }
    Ok(interface)
}
