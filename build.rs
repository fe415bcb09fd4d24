//! Embeds `parsers/` and `playbooks/`, so that adding a file there needs no Rust.

use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (root, out) = (env::var("CARGO_MANIFEST_DIR")?, env::var("OUT_DIR")?);
    for folder in ["parsers", "playbooks"] {
        println!("cargo::rerun-if-changed={folder}");
        let mut names = Vec::new();
        for entry in fs::read_dir(Path::new(&root).join(folder))? {
            names.push(entry?.file_name().to_string_lossy().into_owned());
        }
        names.sort();
        let mut list = String::new();
        for name in names.iter().filter(|name| name.ends_with(".toml")) {
            writeln!(list, r#"({name:?}, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/{folder}/{name}"))),"#)?;
        }
        fs::write(Path::new(&out).join(format!("{folder}.rs")), format!("&[{list}]"))?;
    }
    Ok(())
}
