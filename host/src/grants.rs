//! The user's consent to an app's declared tools and HTTPS scopes.

use std::sync::Arc;

use jiff::Timestamp;
use opkit_sdk_schema::manifest::{HttpsPermission, ToolPermission};
use opkit_sdk_schema::{Permissions, words};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};
use tokio::sync::oneshot;

use crate::instance::Instance;
use crate::runner::seconds;
use crate::{Error, Host, Result};

/// One thing that an app may ask for, exactly as its manifest words it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Declaration {
    /// Follows from all the rest, so that a changed declaration is asked about again.
    pub id: String,
    kind: Kind,
    /// The tool's name, or the scope's prefix.
    name: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    methods: Vec<String>,
    reason: String,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Tool,
    Https,
}

impl Declaration {
    fn new(kind: Kind, name: &str, methods: &[String], reason: &str) -> Self {
        let id = hex::encode(&Sha256::digest(json!([kind, name, methods, reason]).to_string())[..16]);
        Self { id, kind, name: name.into(), methods: methods.into(), reason: reason.into() }
    }

    pub fn of_tool(tool: &ToolPermission) -> Self {
        Self::new(Kind::Tool, &tool.name, &[], &tool.reason)
    }

    pub fn of_scope(scope: &HttpsPermission) -> Self {
        Self::new(Kind::Https, &scope.prefix, &scope.methods, &scope.reason)
    }

    fn all(permissions: &Permissions) -> impl Iterator<Item = Self> {
        permissions.tools.iter().map(Self::of_tool).chain(permissions.https.iter().map(Self::of_scope))
    }

    pub fn refusal(&self) -> Error {
        Error::new("not-granted", format!("the user has not allowed `{}`", self.name))
    }
}

/// A declaration, and where the user stands on it in one instance.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Grant {
    #[serde(flatten)]
    pub declaration: Declaration,
    pub granted: bool,
    expires_at: Option<String>,
    /// A turn is waiting for the user's decision.
    awaited: bool,
}

/// A call that needs a grant either goes through, or tells the view what to ask.
pub(crate) enum Granted<T> {
    Yes(T),
    Ask(Box<Grant>),
}

/// The turns that wait for a decision.
#[derive(Default)]
pub(crate) struct Waiters(Mutex<Vec<Waiter>>);

struct Waiter {
    instance_id: String,
    grant_id: String,
    decision: oneshot::Sender<bool>,
}

impl Waiter {
    fn waits_for(&self, instance: &Instance, declaration: &Declaration) -> bool {
        self.instance_id == instance.id && self.grant_id == declaration.id
    }
}

/// A wait for the user's decision. Dropping it takes the question back.
pub(crate) struct Awaited {
    pub grant: Grant,
    instance: Arc<Instance>,
    decision: oneshot::Receiver<bool>,
}

impl Awaited {
    pub async fn decision(mut self) -> bool {
        (&mut self.decision).await.unwrap_or(false)
    }
}

impl Drop for Awaited {
    fn drop(&mut self) {
        self.decision.close();
        announce(&self.instance);
    }
}

fn announce(instance: &Instance) {
    instance.events.send(
        "grants",
        Some(&instance.id),
        &json!({"type": "grants", "instance_id": instance.id}),
    );
}

impl Host {
    /// Reads the stored grant anew, so that a revocation counts at once.
    pub(crate) async fn grant(&self, instance: &Arc<Instance>, declaration: Declaration) -> Result<Grant> {
        let id = declaration.id.clone();
        let expiry = instance.with_store(move |_, store| store.grant_expiry(&id)).await?;
        Ok(self.describe_grant(instance, declaration, expiry))
    }

    fn describe_grant(
        &self,
        instance: &Instance,
        declaration: Declaration,
        expiry: Option<Timestamp>,
    ) -> Grant {
        let expiry = expiry.filter(|expiry| *expiry > Timestamp::now());
        let mut waiters = self.grant_waiters.0.lock();
        waiters.retain(|waiter| !waiter.decision.is_closed());
        let awaited = waiters.iter().any(|waiter| waiter.waits_for(instance, &declaration));
        Grant {
            declaration,
            granted: expiry.is_some(),
            expires_at: expiry.map(|expiry| format!("{expiry:.3}")),
            awaited,
        }
    }

    pub(crate) async fn grants(&self, instance_id: &str) -> Result<Vec<Grant>> {
        let binding = self.bind(instance_id).await?;
        let mut grants = Vec::new();
        for declaration in Declaration::all(&binding.version.manifest().permissions).collect::<Vec<_>>() {
            grants.push(self.grant(&binding.instance, declaration).await?);
        }
        Ok(grants)
    }

    /// Grants, or else refuses or revokes. Only a signed-in person's request may get here with `granted`.
    pub(crate) async fn decide(&self, instance_id: &str, grant_id: &str, granted: bool) -> Result<Grant> {
        let (binding, _guard) = self.bind_to_write(instance_id).await?;
        let declaration = Declaration::all(&binding.version.manifest().permissions)
            .find(|declaration| declaration.id == grant_id)
            .ok_or_else(|| {
                Error::new(
                    "not-found",
                    format!("the application declares no `{}`", words::shorten(grant_id, 40)),
                )
                .hint("It may have been updated; reopen it.")
            })?;
        let expiry = granted.then(|| Timestamp::now() + seconds(self.settings.grant_s));
        let host = self.clone();
        let decide = binding.instance.with_store(move |instance, store| {
            store.set_grant_expiry(&declaration.id, expiry)?;
            let is_answered = |waiter: &mut Waiter| waiter.waits_for(instance, &declaration);
            for waiter in host.grant_waiters.0.lock().extract_if(.., is_answered) {
                let _ = waiter.decision.send(granted);
            }
            announce(instance);
            Ok(host.describe_grant(instance, declaration, expiry))
        });
        decide.await
    }

    /// `None` if it is granted already. Otherwise the instance's views are told to ask.
    pub(crate) async fn await_grant(
        &self,
        instance: &Arc<Instance>,
        declaration: Declaration,
    ) -> Result<Option<Awaited>> {
        let host = self.clone();
        // Under the store's lock, so that no decision falls between the look and the wait.
        let ask = instance.with_store(move |instance, store| {
            let grant =
                host.describe_grant(instance, declaration.clone(), store.grant_expiry(&declaration.id)?);
            if grant.granted {
                return Ok(None);
            }
            let (sender, decision) = oneshot::channel();
            let waiter =
                Waiter { instance_id: instance.id.clone(), grant_id: declaration.id, decision: sender };
            host.grant_waiters.0.lock().push(waiter);
            announce(instance);
            Ok(Some(Awaited {
                grant: Grant { awaited: true, ..grant },
                instance: instance.clone(),
                decision,
            }))
        });
        ask.await
    }
}
