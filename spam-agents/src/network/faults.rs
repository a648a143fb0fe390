//! Checking a host's parameters.

/// Of requirements that are each a parameter, whether it is sound, and the cause if it is not.
pub(crate) fn unmet<const N: usize>(
    requirements: [(&'static str, bool, String); N],
) -> impl Iterator<Item = (&'static str, String)> {
    requirements.into_iter().filter(|(_, holds, _)| !holds).map(|(field, _, cause)| (field, cause))
}
