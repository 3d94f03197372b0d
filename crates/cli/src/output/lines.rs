//! Readies a table of source lines for the terminal. Scripts get its columns and paths as they are.

use steplens_analysis::{Column, Value};

/// Puts the four kinds of time side by side, and takes the folder that all files share off them. Gives that folder.
pub fn tidy_lines(columns: &mut [Column], rows: &mut [Vec<Value<'static>>]) -> Option<String> {
    let position = |name: &str| columns.iter().position(|column| column.name == name);
    let (file, wait, system, _) = (position("file")?, position("wait_us")?, position("system_us")?, position("code")?);
    let path = |row: &[Value<'_>]| if let Value::Text(path) = &row[file] { Some(path.to_string()) } else { None };
    let paths: Vec<String> = rows.iter().filter_map(|row| path(row)).collect();
    let mut folders =
        paths.first().into_iter().flat_map(|first| first.rmatch_indices('/').map(|(end, _)| &first[..=end]));
    let folder = folders.find(|folder| folder.len() > 1 && paths.iter().all(|path| path.starts_with(folder)));
    for row in rows.iter_mut() {
        if let Some((path, folder)) = path(row).zip(folder) {
            row[file] = Value::Text(path[folder.len()..].to_owned().into());
        }
        row[wait..=system].rotate_right(1);
    }
    columns[wait..=system].rotate_right(1);
    folder.map(str::to_owned)
}
