//! Checks an app's sources and builds them into a static UI.
