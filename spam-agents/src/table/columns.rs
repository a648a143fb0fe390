//! Which columns become actuators, and what they hold.

use std::collections::{BTreeMap, HashSet};

use spam_core::names::suggest;
use spam_core::sorting::SharedSort;

use super::cells::{Cells, Column, flag};
use super::dates::looks_like_date;
use super::format::TableFormat;
use super::heading::Heading;
use super::layout::Layout;
use super::numbers::{GROUP_SEPARATORS, is_gap, looks_numeric};

impl Layout<'_> {
    /// In the order of the file. Notes and empty columns are left out, unless the `format` names them.
    pub(super) fn columns(&self, format: &TableFormat) -> Result<Vec<Column>, String> {
        let by_name = self.places()?;
        let width =
            |name: &str| (1..).find(|index| !by_name.contains_key(format!("{name}[0][{index}]").as_str())).unwrap_or(1);
        let column = |name: &str, cells, places: Vec<usize>| Column {
            heading: Heading { name: name.into(), ..self.headings[places[0]].clone() },
            cells,
            places,
            width: width(name),
        };
        let parts = |name: &str, cells| match cells {
            Cells::Vector | Cells::DiscreteVector => {
                (0..).map_while(|index| by_name.get(format!("{name}[{index}]").as_str()).copied()).collect()
            }
            Cells::Matrix => {
                let entry =
                    |index| by_name.get(format!("{name}[{}][{}]", index / width(name), index % width(name)).as_str());
                (0..).map_while(entry).copied().collect()
            }
            Cells::Rotation => "wxyz"
                .chars()
                .map(|part| by_name.get(format!("{name}.{part}").as_str()).copied())
                .collect::<Option<_>>()
                .unwrap_or_default(),
            _ => Vec::new(),
        };
        let mut columns = Vec::new();
        for (name, &cells) in &format.columns {
            let places = by_name.get(name.as_str()).map_or_else(|| parts(name, cells), |&place| vec![place]);
            if places.is_empty() {
                return Err(format!(
                    "there is no column `{name}`; {}",
                    suggest(name, by_name.keys().copied()).unwrap_or_default()
                ));
            }
            columns.push(column(name, cells, places));
        }
        let taken: HashSet<_> = columns.iter().flat_map(|it| it.places.clone()).collect();
        for (&name, &place) in by_name.iter().filter(|(_, place)| !taken.contains(place)) {
            // Numbers among words, as among a meter's `OVLD`, are not passed off as texts.
            let has_number = || self.rows.iter().any(|row| row.get(place).parse::<f64>().is_ok_and(f64::is_finite));
            let cells = self
                .guess(place)
                .filter(|&cells| cells != Cells::Text || (format.wanted.contains(name) && !has_number()));
            columns.extend(
                cells
                    .or(format.wanted.contains(name).then_some(Cells::Real))
                    .map(|cells| column(name, cells, vec![place])),
            );
        }
        for name in format
            .wanted
            .iter()
            .filter(|&name| !by_name.contains_key(name.as_str()) && !format.columns.contains_key(name))
        {
            let found = [Cells::Vector, Cells::Matrix, Cells::Rotation]
                .into_iter()
                .map(|cells| (cells, parts(name, cells)))
                .find(|it| !it.1.is_empty());
            columns.extend(found.map(|(cells, places)| {
                let column = column(name, cells, places);
                Column { heading: Heading { alias: None, ..column.heading }, ..column }
            }));
        }
        columns.shared_sort_by_key(|column| column.places[0]);
        Ok(columns)
    }

    /// The positions of the columns beside the time, by their names. An index with no name is left out.
    pub(super) fn places(&self) -> Result<BTreeMap<&str, usize>, String> {
        let (mut by_name, partner) = (BTreeMap::new(), self.partner_of_time());
        for (place, heading) in
            self.headings.iter().enumerate().filter(|&(place, _)| place != self.time && Some(place) != partner)
        {
            match heading.name.as_str() {
                _ if heading.is_unnamed() && (place < self.time || self.guess(place) != Some(Cells::Real)) => {}
                "" => return Err(format!("column {} has no name", place + 1)),
                name if by_name.insert(name, place).is_some() || name == self.headings[self.time].name => {
                    return Err(format!("two columns are called `{name}`"));
                }
                _ => {}
            }
        }
        Ok(by_name)
    }

    /// What most cells of a column look like, unless all are gaps.
    pub(super) fn guess(&self, place: usize) -> Option<Cells> {
        let cells = || self.rows.iter().map(|row| row.get(place)).filter(|cell| !is_gap(cell));
        let is_number = |cell: &&str| cell.parse::<f64>().is_ok() || looks_numeric(&cell.replace(GROUP_SEPARATORS, ""));
        Some(match cells().next()? {
            _ if cells().all(|cell| flag(cell).is_some()) => Cells::Flag,
            first if looks_like_date(first) || 2 * cells().filter(is_number).count() < cells().count() => Cells::Text,
            _ => Cells::Real,
        })
    }
}
