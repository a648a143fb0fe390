//! Checking a host's parameters.

/// The failed `requirements`, as parameters with causes. Each is a parameter's name, whether it holds, and the cause.
pub(crate) fn unmet<const N: usize>(
    requirements: [(&'static str, bool, String); N],
) -> impl Iterator<Item = (&'static str, String)> {
    requirements.into_iter().filter(|(_, holds, _)| !holds).map(|(field, _, cause)| (field, cause))
}
