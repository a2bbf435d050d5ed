//! Whether a request lies within a declared scope.

use opkit_sdk_schema::manifest::HttpsPermission;
use percent_encoding::percent_decode_str;
use reqwest::Method;
use url::Url;

/// Parsing has already resolved the URL's `.` and `..` segments, however they were spelt.
pub fn covers(scope: &HttpsPermission, method: &Method, url: &Url) -> bool {
    let Ok(prefix) = Url::parse(&scope.prefix) else { return false };
    let rest = url.path().strip_prefix(prefix.path());
    let on_boundary = |rest: &str| prefix.path().ends_with('/') || rest.is_empty() || rest.starts_with('/');
    scope.methods.iter().any(|listed| listed == method.as_str())
        && url.scheme() == "https"
        && url.origin() == prefix.origin()
        && url.username().is_empty()
        && url.password().is_none()
        && rest.is_some_and(|rest| on_boundary(rest) && !may_climb(rest))
}

/// Some servers decode a path before they resolve it, and some ignore what follows a semicolon.
fn may_climb(path: &str) -> bool {
    let once = percent_decode_str(path).decode_utf8_lossy();
    percent_decode_str(&once).decode_utf8_lossy().split(['/', '\\', ';']).any(|segment| segment == "..")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_covered(prefix: &str, method: Method, url: &str) -> bool {
        let scope =
            HttpsPermission { prefix: prefix.into(), methods: vec!["GET".into()], reason: "Why".into() };
        covers(&scope, &method, &url.parse().unwrap())
    }

    #[test]
    fn a_scope_is_an_origin_a_path_on_a_segment_boundary_and_methods() {
        for prefix in ["https://api.example.org/v1/", "https://API.example.org:443/v1"] {
            for inside in ["/v1/", "/v1/a?next=../b", "/v1/a/../b", "/v1/@scope%2Fname", "/other/../v1/a"] {
                assert!(
                    is_covered(prefix, Method::GET, &format!("https://api.example.org{inside}")),
                    "{inside}"
                );
            }
            for outside in [
                "https://api.example.org/v10/a",
                "https://api.example.org/v1/../admin",
                "https://api.example.org/v1/%2e%2E/admin",
                "https://api.example.org/v1/..%2fadmin",
                "https://api.example.org/v1/%252e%252e/admin",
                "https://api.example.org/v1/..;/admin",
                "https://api.example.org/v1\\..\\admin",
                "https://api.example.org:8443/v1/a",
                "https://api.example.org.other.test/v1/a",
                "https://api.example.org@other.test/v1/a",
                "https://name:word@api.example.org/v1/a",
                "http://api.example.org/v1/a",
                "blob:https://api.example.org/v1/a",
            ] {
                assert!(!is_covered(prefix, Method::GET, outside), "{outside}");
            }
            assert!(!is_covered(prefix, Method::POST, "https://api.example.org/v1/a"));
        }
    }
}
