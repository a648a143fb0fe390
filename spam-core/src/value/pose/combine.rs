//! Making one pose of several. Each channel is made of the poses that have it.

use nalgebra::Vector3;
use smallvec::SmallVec;

use super::{ChannelKey, Channels, Pose, PoseChannel, Property, RootSource, RootSources};
use crate::value::Rotation;

/// One writer's pose.
#[derive(Clone, Copy)]
pub(crate) struct Layer<'a> {
    pub(crate) pose: &'a Pose,
    pub(crate) weight: f64,
    pub(crate) priority: f64,
    /// A hash of the writer's name.
    pub(crate) writer: u64,
}

/// What one layer has for one channel.
#[derive(Clone, Copy)]
struct Term {
    value: [f64; 4],
    weight: f64,
    priority: f64,
    is_additive: bool,
}

impl Pose {
    /// The pose this `share` of the way to another, as a steward's `Blend` makes it.
    pub fn fade(&self, other: &Self, share: f64) -> Self {
        let layer = |pose, weight, writer| Layer { pose, weight, priority: 0.0, writer };
        Self::blend(&[layer(self, 1.0 - share, 1), layer(other, share, 2)])
    }

    /// The weighted mean.
    pub(crate) fn blend(layers: &[Layer<'_>]) -> Self {
        let sources = sources(layers, |index, key| {
            let total: f64 = layers.iter().filter(|it| it.has(key)).map(|it| it.weight).sum();
            if total == 0.0 { 0.0 } else { layers[index].weight / total }
        });
        if let [light, heavy] = layers
            && light.pose.channels() == heavy.pose.channels()
        {
            let (channels, share) = (heavy.pose.channels(), light.weight / (light.weight + heavy.weight));
            return Self::new(
                channels.clone(),
                Self::interpolate(channels, heavy.pose.values(), light.pose.values(), share),
                sources,
            );
        }
        combine(layers, sources, mean)
    }

    /// Each layer turns and moves the joints further, by its weight.
    pub(crate) fn sum(layers: &[Layer<'_>]) -> Self {
        let sources = sources(layers, |index, _| layers[index].weight);
        combine(layers, sources, |property, terms| {
            let is_additive = terms.iter().all(|term| term.is_additive);
            if property != Property::Rotation {
                return Some((weighted(terms, 1.0), is_additive));
            }
            let turn = |term: &Term| (Rotation::from_unit(term.value), term.weight, (term.priority, term.is_additive));
            Some((*Rotation::sum(&mut terms.iter().map(turn).collect::<SmallVec<[_; 4]>>()).wxyz(), is_additive))
        })
    }

    /// Each layer covers those before it, as far as its weight from 0 to 1 says.
    pub(crate) fn stack(layers: &[Layer<'_>]) -> Self {
        let cover = |weight: f64| weight.clamp(0.0, 1.0);
        let sources = sources(layers, |index, key| {
            let is_lowest = !layers[..index].iter().any(|it| it.has(key));
            let above = layers[index + 1..].iter().filter(|it| it.has(key));
            above.fold(if is_lowest { 1.0 } else { cover(layers[index].weight) }, |share, it| {
                share * (1.0 - cover(it.weight))
            })
        });
        combine(layers, sources, |property, terms| {
            terms[1..].iter().try_fold((terms[0].value, terms[0].is_additive), |(value, is_additive), term| {
                let below = Term { value, weight: 1.0 - cover(term.weight), is_additive, ..*term };
                mean(property, &[below, Term { weight: cover(term.weight), ..*term }])
            })
        })
    }

    /// See [`Value::shifted`](crate::Value::shifted). It has the channels of this pose.
    pub(crate) fn shifted<'a>(&self, others: impl Iterator<Item = (&'a Self, f64)>) -> Self {
        let (mut shifts, count) = (vec![Vector3::zeros(); self.values().len()], self.channels().rotation_count());
        let mut moves = vec![(0.0, Vector3::zeros(), Vector3::zeros()); self.sources().len()];
        for (other, weight) in others {
            for (own, theirs) in self.channels().shared_with(other.channels()) {
                let [from, to] = [self.values()[own], other.values()[theirs]];
                let way = if own < count {
                    Rotation::from_unit(from).way_to(Rotation::from_unit(to))
                } else {
                    xyz(to) - xyz(from)
                };
                shifts[own] += way * weight;
            }
            for (own, (share, position, turn)) in self.sources().iter().zip(&mut moves) {
                let Some(theirs) = other.sources().iter().find(|it| it.id == own.id) else { continue };
                *share += (theirs.share - own.share) * weight;
                *position += (Vector3::from(theirs.position) - Vector3::from(own.position)) * weight;
                *turn += own.rotation.way_to(theirs.rotation) * weight;
            }
        }
        let value = |(index, (&value, shift)): (usize, (&[f64; 4], Vector3<f64>))| match index < count {
            true => *Rotation::from_unit(value).turned(shift).wxyz(),
            false => (xyz(value) + shift).push(0.0).into(),
        };
        let source = |(own, (share, position, turn)): (&RootSource, (f64, Vector3<f64>, _))| RootSource {
            share: own.share + share,
            position: (Vector3::from(own.position) + position).into(),
            rotation: own.rotation.turned(turn),
            ..*own
        };
        let values = self.values().iter().zip(shifts).enumerate().map(value).collect();
        Self::new(self.channels().clone(), values, self.sources().iter().zip(moves).map(source))
    }
}

impl Layer<'_> {
    fn has(&self, key: ChannelKey) -> bool {
        self.pose.channels().find(key).is_some()
    }
}

fn xyz([x, y, z, _]: [f64; 4]) -> Vector3<f64> {
    Vector3::new(x, y, z)
}

/// The layers' sources, given the `share` of each layer in a channel.
fn sources(layers: &[Layer<'_>], share: impl Fn(usize, ChannelKey) -> f64) -> RootSources {
    let mut all = RootSources::new();
    for (index, layer) in layers.iter().enumerate() {
        all.extend(layer.pose.sources().iter().map(|source| RootSource {
            id: (source.id.rotate_left(29) ^ layer.writer).wrapping_mul(0x9e37_79b9_7f4a_7c15),
            share: source.share * share(index, source.channel),
            ..*source
        }));
    }
    all
}

/// Has `decide` make each channel's value of its terms, and say whether that is additive. Where it gives none, the channel is left out.
fn combine(
    layers: &[Layer<'_>],
    sources: RootSources,
    decide: impl Fn(Property, &[Term]) -> Option<([f64; 4], bool)>,
) -> Pose {
    let all = || layers.iter().map(|layer| layer.pose.channels());
    let widest = all().max_by_key(|channels| channels.keys().len()).cloned().unwrap_or_default();
    let channels = match all().all(|other| widest.shared_with(other).count() == other.keys().len()) {
        true => widest,
        false => Channels::new(all().flat_map(|channels| channels.as_slice()).cloned()),
    };
    let (mut next, mut terms) = (SmallVec::<[usize; 4]>::from_elem(0, layers.len()), SmallVec::<[Term; 4]>::new());
    let mut decide_channel = |(channel, key): (&PoseChannel, &ChannelKey)| {
        terms.clear();
        for (&Layer { pose, weight, priority, .. }, next) in layers.iter().zip(&mut next) {
            if pose.channels().keys().get(*next) == Some(key) {
                let is_additive = pose.channels().as_slice()[*next].is_additive;
                terms.push(Term { value: pose.values()[*next], weight, priority, is_additive });
                *next += 1;
            }
        }
        decide(channel.property, &terms)
    };
    let decided: Vec<_> = channels.as_slice().iter().zip(channels.keys()).map(&mut decide_channel).collect();
    let pairs = || channels.as_slice().iter().zip(&decided);
    if pairs().all(|(channel, decided)| decided.is_some_and(|(_, is_additive)| is_additive == channel.is_additive)) {
        return Pose::new(channels.clone(), decided.iter().flatten().map(|(value, _)| *value).collect(), sources);
    }
    let kept = |(channel, decided): (&PoseChannel, &Option<_>)| {
        decided.map(|(value, is)| (channel.clone().additive(is), value))
    };
    Pose::of_channels(pairs().filter_map(kept).collect(), sources)
}

/// Terms that give a value count before those that only add to one, so that one is not mistaken for the other.
fn mean(property: Property, terms: &[Term]) -> Option<([f64; 4], bool)> {
    let is_additive = terms.iter().all(|term| term.is_additive || term.weight == 0.0);
    let counted = terms.iter().filter(|term| term.is_additive == is_additive && term.weight != 0.0);
    let terms: SmallVec<[Term; 4]> = counted.copied().collect();
    let total: f64 = terms.iter().map(|term| term.weight).sum();
    let value = match (&terms[..], property) {
        _ if total == 0.0 => return None,
        ([lone], _) => lone.value,
        (_, Property::Rotation) => {
            *Rotation::mean(terms.iter().map(|term| (Rotation::from_unit(term.value), term.weight / total))).wxyz()
        }
        _ => weighted(&terms, total),
    };
    Some((value, is_additive))
}

fn weighted(terms: &[Term], divisor: f64) -> [f64; 4] {
    std::array::from_fn(|lane| terms.iter().map(|term| term.weight * term.value[lane]).sum::<f64>() / divisor)
}
