//! What Pulumi's own generator cannot write. The Go program beside this one writes the other SDKs.

mod jsonnet;
mod reference;
mod schema;

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};

use schema::Schema;

/// Writes the Jsonnet library or the reference docs from a Pulumi schema.
#[derive(Parser)]
struct Arguments {
    product: Product,
    schema: PathBuf,
    folder: PathBuf,
}

#[derive(Clone, ValueEnum)]
enum Product {
    Jsonnet,
    Reference,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let text = std::fs::read(&arguments.schema).context("reading the schema")?;
    let schema = Schema(serde_json::from_slice(&text).context("parsing the schema")?);
    let files = match arguments.product {
        Product::Jsonnet => jsonnet::files(&schema),
        Product::Reference => reference::files(&schema),
    };
    for (name, content) in files {
        let path = arguments.folder.join(name);
        std::fs::create_dir_all(path.parent().unwrap_or(&path))?;
        std::fs::write(&path, content).with_context(|| format!("writing {}", path.display()))?;
    }
    Ok(())
}
