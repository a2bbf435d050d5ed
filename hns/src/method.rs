//! A package that has been checked, and can run.

use std::collections::BTreeSet;
use std::sync::Arc;

use opkit_sdk_schema::{Diagnostic, Position, words};
use serde_json::Value as Json;

use crate::check::{self, Function, Module, Program, ToolSchemas};
use crate::effects::{Effect, Effects};
use crate::eval::{self, Budgets, Environment, Failure, Target};
use crate::limits;
use crate::package::Package;
use crate::types::Type;
use crate::value::Value;

const ROLE: &str = "You work by a method. Its contract says how the work is to be done, and its mind holds \
    reference knowledge. Both are read-only. Steps are written in Yao, a small Lisp in which a string is an \
    instruction to you and `(call TOOL …)` is the use of a tool.";

#[derive(Debug)]
pub struct Method {
    pub package: Package,
    module: Module,
    entry: Arc<Program>,
    context: String,
}

/// A function that callers outside the package may run.
#[derive(Debug, Clone, PartialEq)]
pub struct Export {
    pub name: String,
    pub description: String,
    /// The declaration without its body.
    pub signature: String,
    /// The JSON Schema of its arguments.
    pub input: Json,
}

/// The entry, or an exported function with arguments that fit it.
pub struct Invocation(Target, Vec<Value>);

impl Method {
    pub fn check(mut package: Package, schemas: ToolSchemas) -> Result<Self, Diagnostic> {
        let (module, entry) =
            check::check(&package, schemas).map_err(|problem| package.sources.diagnostic(*problem))?;
        for (effect, span) in &entry.uses {
            if let Effect::Tool(name) = effect
                && module.gate.as_ref().is_some_and(|gate| !gate.contains(name))
            {
                let message =
                    format!("the manifest's tools do not include `{name}`, so this call will be refused");
                package.warn("hns/undeclared-tool", *span, message);
            }
        }
        let knowledge = [&package.contract].into_iter().chain(&package.mind).map(|form| form.pretty());
        let context = [ROLE.to_owned()].into_iter().chain(knowledge).collect::<Vec<_>>().join("\n\n");
        Ok(Self { package, module, entry: entry.into(), context })
    }

    /// The contract and the mind, as the model is given them.
    pub fn context(&self) -> &str {
        &self.context
    }

    /// The type of the entry's result.
    pub fn output_type(&self) -> String {
        self.entry.output.to_string()
    }

    /// The entry's, each once.
    pub fn effects(&self) -> Vec<String> {
        let effects: Effects = self.entry.uses.iter().map(|(effect, _)| effect.clone()).collect();
        effects.iter().map(Effect::to_string).collect()
    }

    /// Every tool that a run could reach.
    pub fn tools(&self) -> BTreeSet<String> {
        if let Some(gate) = &self.module.gate {
            return gate.iter().map(|name| name.to_string()).collect();
        }
        let uses = self.module.functions.values().flat_map(|function| &function.uses).chain(&self.entry.uses);
        let (mut pending, mut tools): (Vec<_>, _) =
            (uses.map(|(effect, _)| effect).collect(), BTreeSet::new());
        while let Some(effect) = pending.pop() {
            match effect {
                Effect::Tool(name) => drop(tools.insert(name.to_string())),
                Effect::Program(effects) => pending.extend(effects.iter()),
                Effect::Infer | Effect::Host(_) => {}
            }
        }
        tools
    }

    /// The declarations of `(types …)`.
    pub fn types(&self) -> Vec<String> {
        self.module.types.sources().map(Into::into).collect()
    }

    pub fn exports(&self) -> Vec<Export> {
        let export = |(name, function): (&Arc<str>, &Function)| {
            let params = Type::Structural(function.signature.params.clone().into());
            let extent = params.extent();
            let is_describable =
                extent.depth <= limits::RESULT_TYPE_DEPTH && extent.parts <= limits::TYPE_PARTS;
            Export {
                name: name.to_string(),
                description: function.signature.description.clone(),
                signature: function.signature.form.pretty(),
                input: if is_describable { params } else { Type::Map(Type::Json.into()) }.schema(),
            }
        };
        self.exported().map(export).collect()
    }

    fn exported(&self) -> impl Iterator<Item = (&Arc<str>, &Function)> {
        self.module.functions.iter().filter(|(_, function)| function.signature.is_exported)
    }

    /// Without a `function`, the entry. `arguments` is an object of plain JSON.
    pub fn invocation(&self, function: Option<&str>, arguments: &Json) -> Result<Invocation, Diagnostic> {
        let invalid = |message: String| Diagnostic::error("hns/invalid-arguments", message);
        let Some(name) = function else {
            if arguments.as_object().is_some_and(serde_json::Map::is_empty) {
                return Ok(Invocation(Target::Program(self.entry.clone()), Vec::new()));
            }
            return Err(invalid("the entry takes no arguments".into())
                .hint("Name an exported function to pass them to."));
        };
        let (name, function) =
            self.exported().find(|(exported, _)| ***exported == *name).ok_or_else(|| {
                Diagnostic::error("hns/unknown-function", format!("the method exports no function `{name}`"))
                    .hint(words::suggest(name, self.exported().map(|(name, _)| &**name)))
            })?;
        let given = Value::from_json(arguments, limits::VALUE_DEPTH)
            .ok_or_else(|| invalid("the arguments nest too deeply, or hold too large a number".into()))?;
        match given.build(&Type::Structural(function.signature.params.clone().into())) {
            Ok(Value::Object(_, members, _)) => {
                Ok(Invocation(Target::Function(name.clone()), members.values().cloned().collect()))
            }
            Ok(_) => Err(invalid("the arguments are not an object".into())),
            Err(misfit) => Err(invalid(format!("the arguments do not fit `{name}` {misfit}"))
                .hint(format!("It is declared as {}", function.signature.form))),
        }
    }

    /// Gives the result as plain JSON. The `invocation` is one that this method gave.
    pub async fn run(
        &self,
        invocation: Invocation,
        environment: &dyn Environment,
        budgets: Budgets,
    ) -> Result<Json, Failure> {
        let Invocation(target, arguments) = invocation;
        match eval::evaluate(&self.module, &self.context, (target, arguments), environment, budgets).await {
            Ok(value) => Ok(value.to_json()),
            Err(failure) => {
                let place = failure.span.map(|span| {
                    let (path, text) = self.package.sources.file_of(span);
                    let Position { line, column } = Position::of(text, span.bytes().start);
                    format!("{path}:{line}:{column}").into()
                });
                Err(Failure { place, ..failure })
            }
        }
    }
}
