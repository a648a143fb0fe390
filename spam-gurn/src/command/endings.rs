//! What the ending of an output's name promises.

use std::path::Path;

use crate::report::Report;

/// Endings that name one format. Others, like `txt`, `dat` and `out`, may hold any.
const FORMATS: &str = "arrow avro bz2 csv db erg feather fmu gz h5 hdf hdf5 html jpeg jpg json jsonl mat mdf mf4 nc npy npz ods orc parquet pdf \
    pickle pkl png rdata rds ron sav sdf sqlite ssd ssp svg tar tdms toml tsv xls xlsb xlsm xlsx xml xz yaml yml zip zst";

pub(super) fn has_ending(path: &Path, ending: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(ending))
}

/// Refuses a name that promises another format than the one that is `written`.
pub(super) fn refuse_other_format(path: &Path, written: &str) -> Result<(), Report> {
    let Some(other) = FORMATS.split(' ').find(|&it| it != written && has_ending(path, it)) else { return Ok(()) };
    let cause =
        format!("cannot write {}: this is written as {}, and not as .{other}", path.display(), written.to_uppercase());
    Err(Report::plain(cause, Some(format!("call it {}", path.with_extension(written).display()))))
}
