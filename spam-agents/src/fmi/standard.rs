//! The versions of FMI.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standard {
    /// 2.0, and its revisions.
    Fmi2,
    /// 3.0, and those that are compatible with it.
    Fmi3,
}
