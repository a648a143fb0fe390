//! Values of a user's own type.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// A user's own type, which channels carry like any other.
///
/// Such a value is discrete: it holds between its changes. It needs serde because stewards keep
/// values, and stewards are part of a checkpoint.
///
/// ```
/// #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
/// enum Gear { Neutral, Forward(u8) }
///
/// impl spam_core::Custom for Gear {
///     const NAME: &str = "Gear";
/// }
/// ```
pub trait Custom: Clone + fmt::Debug + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static {
    /// The type's name in messages and checkpoints. No two types in a graph may share one.
    const NAME: &str;
}

/// A shared value of some [`Custom`] type; [`Value::get`](super::Value::get) takes it out.
#[derive(Clone)]
pub struct CustomValue(Arc<dyn Erased>);

trait Erased: Any + fmt::Debug + Send + Sync {
    fn name(&self) -> &str;
    fn encode(&self) -> Option<Vec<u8>>;
    /// `None` if `other` is held in another form.
    fn equals(&self, other: &dyn Any) -> Option<bool>;
}

impl<T: Custom> Erased for T {
    fn name(&self) -> &str {
        T::NAME
    }
    fn encode(&self) -> Option<Vec<u8>> {
        postcard::to_stdvec(self).ok()
    }
    fn equals(&self, other: &dyn Any) -> Option<bool> {
        Some(self == other.downcast_ref()?)
    }
}

/// A value out of a checkpoint. Only its reader knows the Rust type, so it is decoded on reading.
#[derive(Debug)]
struct Encoded {
    name: String,
    bytes: Vec<u8>,
}

impl Erased for Encoded {
    fn name(&self) -> &str {
        &self.name
    }
    fn encode(&self) -> Option<Vec<u8>> {
        Some(self.bytes.clone())
    }
    fn equals(&self, _: &dyn Any) -> Option<bool> {
        None
    }
}

impl CustomValue {
    pub(super) fn new<T: Custom>(value: T) -> Self {
        Self(Arc::new(value))
    }

    pub(super) fn encoded(name: String, bytes: Vec<u8>) -> Self {
        Self(Arc::new(Encoded { name, bytes }))
    }

    pub(super) fn name(&self) -> &str {
        self.0.name()
    }

    pub(super) fn encode(&self) -> Option<Vec<u8>> {
        self.0.encode()
    }

    pub(super) fn borrow<T: Any>(&self) -> Option<&T> {
        (&*self.0 as &dyn Any).downcast_ref()
    }

    pub(super) fn get<T: Custom>(&self) -> Option<T> {
        match self.borrow::<Encoded>() {
            Some(encoded) if encoded.name == T::NAME => postcard::from_bytes(&encoded.bytes).ok(),
            _ => self.borrow().cloned(),
        }
    }
}

impl PartialEq for CustomValue {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name() && self.0.equals(&*other.0).unwrap_or_else(|| self.encode() == other.encode())
    }
}

impl fmt::Debug for CustomValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
