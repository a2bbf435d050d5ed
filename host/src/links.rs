//! Links that open one instance for a while, for an agent to hand to its user.
//!
//! A link is signed rather than stored, so it outlives the host and there is nothing to prune.

use jiff::Timestamp;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::api::Link;
use crate::runner::seconds;
use crate::{Host, Result};

impl Host {
    /// `origin` is the host's own, as the caller reaches it.
    pub async fn link(&self, instance_id: &str, origin: &str) -> Result<Link> {
        let id = &self.bind(instance_id).await?.instance.id;
        let expiry = Timestamp::now() + seconds(self.settings.link_s);
        let claim = format!("{id}.{}", expiry.as_millisecond());
        let url = format!("{origin}/view/{id}#link={claim}.{}", self.signature(&claim));
        Ok(Link { url, expires_at: format!("{expiry:.3}") })
    }

    /// The instance that a link's token opens, if it is ours and has not expired.
    pub(crate) fn linked_instance<'a>(&self, token: &'a str) -> Option<&'a str> {
        let (claim, signature) = token.rsplit_once('.')?;
        let (instance_id, expiry) = claim.split_once('.')?;
        let is_ours = bool::from(self.signature(claim).as_bytes().ct_eq(signature.as_bytes()));
        (is_ours && Timestamp::now().as_millisecond() < expiry.parse().ok()?).then_some(instance_id)
    }

    fn signature(&self, claim: &str) -> String {
        // Hashed twice, so that a signature cannot be extended to a longer claim.
        let keyed =
            |bytes: &[u8]| Sha256::new().chain_update(&self.tokens.person).chain_update(bytes).finalize();
        hex::encode(keyed(&keyed(claim.as_bytes())))
    }
}
