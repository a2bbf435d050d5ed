//! The script that stands for a CSS Module.

use std::collections::BTreeMap;

use lightningcss::css_modules::{CssModuleExports, CssModuleReference};

use crate::text::quote;

/// A script whose exports are a CSS Module's class names, with those that they compose.
pub(super) fn class_names(exports: CssModuleExports) -> String {
    let exports: BTreeMap<_, _> = exports.into_iter().collect();
    let (mut script, mut members) = (String::new(), String::new());
    for (index, (name, export)) in exports.iter().enumerate() {
        let mut parts = vec![quote(&export.name)];
        let mut pending: Vec<_> = export.composes.iter().rev().collect();
        while let Some(reference) = pending.pop() {
            match reference {
                CssModuleReference::Local { name } | CssModuleReference::Global { name } => {
                    if !parts.contains(&quote(name)) {
                        parts.push(quote(name));
                        let composed = exports.values().find(|other| other.name == *name);
                        pending.extend(composed.iter().flat_map(|other| other.composes.iter().rev()));
                    }
                }
                CssModuleReference::Dependency { name, specifier } => {
                    let local = format!("composed{index}_{}", parts.len());
                    script +=
                        &format!("import {{ {} as {local} }} from {};\n", quote(name), quote(specifier));
                    parts.push(local);
                }
            }
        }
        script += &format!("const class{index} = {};\n", parts.join(" + \" \" + "));
        if name != "default" {
            script += &format!("export {{ class{index} as {} }};\n", quote(name));
        }
        members += &format!("{}: class{index}, ", quote(name));
    }
    script + &format!("export default {{ {members}}};\n")
}
