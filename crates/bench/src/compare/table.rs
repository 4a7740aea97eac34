//! A table that reads well in a terminal and as Markdown.

use std::fmt;

pub(super) struct Table {
    title: &'static str,
    /// The first row holds the headings.
    rows: Vec<Vec<String>>,
}

impl Table {
    pub(super) fn new(title: &'static str, headings: &[&str]) -> Table {
        Table { title, rows: vec![headings.iter().copied().map(String::from).collect()] }
    }

    pub(super) fn row(&mut self, cells: Vec<String>) {
        self.rows.push(cells);
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width =
            |column: usize| self.rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
        let widths: Vec<usize> = (0..self.rows[0].len()).map(width).collect();
        let rule = widths.iter().map(|&width| format!("{:->width$}", ":")).collect();
        writeln!(f, "{}:\n", self.title)?;
        for row in [&self.rows[0], &rule].into_iter().chain(&self.rows[1..]) {
            row.iter().zip(&widths).try_for_each(|(cell, width)| write!(f, "| {cell:>width$} "))?;
            writeln!(f, "|")?;
        }
        Ok(())
    }
}
