//! The id and title that a folder's name suggests.

use xxhash_rust::xxh3::xxh3_64;

const LONGEST_SLUG: usize = 80;
const LONGEST_TITLE: usize = 160;

/// `My notes` gives `local.my-notes`. Where letters had to go, a hash keeps different names apart.
pub fn id_for(folder_name: &str) -> String {
    let words = folder_name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    if slug.is_empty() || slug.len() > LONGEST_SLUG || !folder_name.is_ascii() {
        slug.truncate(LONGEST_SLUG);
        let hash = xxh3_64(folder_name.as_bytes()) >> 40;
        slug = format!("{}-{hash:06x}", if slug.is_empty() { "app" } else { &slug });
    }
    format!("local.{slug}")
}

/// `my-notes` gives `My notes`. A name that someone took care to spell stays as it is.
pub fn title_for(folder_name: &str) -> String {
    let is_slug = folder_name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'));
    let is_gap = |c: char| c.is_control() || (is_slug && matches!(c, '-' | '_'));
    let mut title: String = folder_name.replace(is_gap, " ").trim().chars().take(LONGEST_TITLE).collect();
    if title.is_empty() {
        return "App".into();
    }
    if is_slug {
        title[..1].make_ascii_uppercase();
    }
    title
}
