//! Turns the descriptors of Pulumi's protocol, on standard input, into Rust in the folder that it is given.

use std::io::Read;

use anyhow::{Context, Result};
use prost::Message;

fn main() -> Result<()> {
    let folder = std::env::args().nth(1).context("name a folder")?;
    let mut descriptors = Vec::new();
    std::io::stdin().read_to_end(&mut descriptors)?;
    let files = prost_types::FileDescriptorSet::decode(&descriptors[..])?;
    Ok(tonic_prost_build::configure()
        .out_dir(folder)
        .compile_fds(files)?)
}
