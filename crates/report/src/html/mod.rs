//! Pages that need nothing but themselves, and the views that go in them.
//!
//! A view is a string of HTML. Whatever came from a user goes in through the functions here, a [`Table`] or a chart,
//! which escape it.

mod axis;
mod chart;
mod gantt;
mod jobs;
mod run;
mod table;
mod timeline;

pub(crate) use axis::{Axis, Scale};
pub(crate) use chart::{Chart, Colour, Size};
pub(crate) use run::Report;
pub use run::redraw;
pub use table::{Cell, Table};
pub use timeline::queue_charts;

const STYLE: &str = include_str!("style.css");
/// Defines the element that a [`Table`] becomes.
const SCRIPT: &str = include_str!("table.js");

/// A whole page, which may fetch from nowhere but its own server.
pub fn page(title: &str, body: &str) -> String {
    let title = escape(title);
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:; connect-src 'self'">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>{STYLE}</style>
<script>{SCRIPT}</script>
<h1>{title}</h1>
{body}
</html>
"#
    )
}

/// Text that stays text, in an element or an attribute.
fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;").replace('\'', "&#39;")
}

/// `None` if there is nothing to put in it.
pub fn section(heading: &str, views: &str) -> String {
    if views.is_empty() { String::new() } else { format!("<section><h2>{}</h2>\n{views}</section>\n", escape(heading)) }
}

/// Views side by side, two to a row.
pub(crate) fn grid(views: impl IntoIterator<Item = String>) -> String {
    wrap("div", "grid", views)
}

/// Large figures, each over its label.
pub fn tiles(figures: &[(&str, String)]) -> String {
    let tile = |(label, value): &(&str, String)| format!("<div><b>{}</b>{}</div>", escape(value), escape(label));
    wrap("div", "tiles", figures.iter().map(tile))
}

/// Remarks in small print.
pub fn notes(lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    list("notes", lines)
}

/// What the reader must not miss.
pub fn warnings(lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    list("warnings", lines)
}

fn list(class: &str, lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    wrap("ul", class, lines.into_iter().map(|line| format!("<li>{}</li>", escape(line.as_ref().trim()))))
}

fn wrap(tag: &str, class: &str, views: impl IntoIterator<Item = String>) -> String {
    let views: String = views.into_iter().collect();
    if views.is_empty() { views } else { format!("<{tag} class=\"{class}\">{views}</{tag}>\n") }
}
