//! Which release of yarnsim this is. The same scenario can give other figures in another.

/// This one.
pub const RELEASE: &str = env!("CARGO_PKG_VERSION");
/// The one release that did not put its name on the scenarios and run folders that it stored.
pub const FIRST_RELEASE: &str = "0.1.0";
