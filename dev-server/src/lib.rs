//! Watches an app, rebuilds it and updates its open pages.
