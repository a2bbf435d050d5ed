//! Identifiers, and the time of day as records state it.

pub fn random() -> String {
    format!("{:032x}", rand::random::<u128>())
}

pub fn instance() -> String {
    format!("{:016x}", rand::random::<u64>())
}

/// A run's id tells its instance, so finding a run needs no index that a crash could leave behind.
///
/// The instance is masked by the random half, so that a page may shorten an id from either end.
pub fn run(instance: &str) -> String {
    let mask = rand::random::<u64>();
    format!("app_{mask:016x}{:016x}", mask ^ u64::from_str_radix(instance, 16).unwrap_or(0))
}

pub fn instance_of_run(run: &str) -> Option<String> {
    let digits = u128::from_str_radix(run.strip_prefix("app_")?, 16).ok()?;
    Some(format!("{:016x}", (digits >> 64) as u64 ^ digits as u64))
}

pub fn is_digest(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub fn now() -> String {
    format!("{:.3}", jiff::Timestamp::now())
}
