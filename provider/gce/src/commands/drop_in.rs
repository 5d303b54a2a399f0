//! `drop-in enable` and `drop-in disable`: making this program a project's `gcp` plugin, and undoing that.
//!
//! The project file is edited line by line, so that its comments and layout stay. Each added line is marked, and the
//! result is parsed to see that nothing else changed.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_norway::Value as Yaml;

use crate::cloud::role::PEER_PLUGIN;

const FOLDER: &str = ".pulumi-gce";
const MARK: &str = "# pulumi-gce drop-in";

pub fn enable(project: &Path) -> Result<String> {
    let (file, text) = project_file(project)?;
    let edited = match entry_of_gcp(&parse(&text)?) {
        Some(entry) if is_ours(entry) => text.clone(),
        Some(_) => bail!("{} already names another gcp plugin under plugins.providers: remove that entry first", file.display()),
        None => with_entry(&text).with_context(|| {
            format!("cannot edit {}. Add {{ name: gcp, path: {FOLDER} }} to its plugins.providers, and run this again", file.display())
        })?,
    };
    let folder = project.join(FOLDER);
    let (program, link) = (std::env::current_exe()?, plugin_link(project));
    fs::create_dir_all(&folder)?;
    fs::write(folder.join(".gitignore"), "*\n")?;
    // A new link takes the place of an old one in one step.
    let fresh = folder.join("new");
    let _ = fs::remove_file(&fresh);
    // On Windows a link needs a privilege.
    #[cfg(unix)]
    std::os::unix::fs::symlink(program, &fresh)?;
    #[cfg(not(unix))]
    fs::copy(program, &fresh)?;
    fs::rename(fresh, link)?;
    fs::write(&file, edited)?;
    Ok(format!(
        "pulumi-gce is now the gcp plugin of {}.\nRun `pulumi preview`, which should plan nothing. `drop-in disable` undoes this.\n",
        file.display()
    ))
}

pub fn disable(project: &Path) -> Result<String> {
    let (file, text) = project_file(project)?;
    let is_marked = |line: &&str| line.trim_end().ends_with(MARK);
    let edited: String = text
        .split_inclusive('\n')
        .filter(|line| !is_marked(line))
        .collect();
    // Whoever added to the block that we began needs its first lines to stay.
    let is_entry =
        |line: &&str| is_marked(line) && (line.contains("name: gcp") || line.contains(FOLDER));
    let gentler: String = text
        .split_inclusive('\n')
        .filter(|line| !is_entry(line))
        .collect();
    let before = without_entry(parse(&text)?);
    let is_right = |candidate: &String| {
        parse(candidate).is_ok_and(|after| {
            entry_of_gcp(&after).is_none_or(|it| !is_ours(it)) && without_entry(after) == before
        })
    };
    let edited = [edited, gentler].into_iter().find(is_right).with_context(|| {
        format!("cannot edit {}. Remove the gcp entry from its plugins.providers, and run this again", file.display())
    })?;
    fs::write(&file, edited)?;
    let folder = project.join(FOLDER);
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    Ok(format!(
        "{} uses the official gcp plugin.\nRemove any of pulumi-gce's own keys, such as gcp:readOnly, from each stack's configuration.\n",
        file.display()
    ))
}

fn plugin_link(project: &Path) -> PathBuf {
    project
        .join(FOLDER)
        .join(format!("{PEER_PLUGIN}{}", std::env::consts::EXE_SUFFIX))
}

fn project_file(project: &Path) -> Result<(PathBuf, String)> {
    let mut files = ["Pulumi.yaml", "Pulumi.yml"]
        .into_iter()
        .map(|name| project.join(name));
    let file = files.find(|file| file.is_file());
    let file = file.with_context(|| {
        format!(
            "there is no Pulumi.yaml in {}: run this in a project, or name its folder",
            project.display()
        )
    })?;
    let text = fs::read_to_string(&file).with_context(|| format!("reading {}", file.display()))?;
    Ok((file, text))
}

fn parse(text: &str) -> Result<Yaml> {
    let project: Yaml = serde_norway::from_str(text.trim_start_matches('\u{feff}'))
        .context("the project file is not valid YAML")?;
    ensure!(
        project.is_mapping(),
        "the project file has no keys, such as name and runtime"
    );
    Ok(project)
}

fn entry_of_gcp(project: &Yaml) -> Option<&Yaml> {
    project["plugins"]["providers"]
        .as_sequence()?
        .iter()
        .find(|entry| entry["name"] == "gcp")
}

fn is_ours(entry: &Yaml) -> bool {
    entry["path"]
        .as_str()
        .is_some_and(|path| Path::new(path).ends_with(FOLDER))
}

/// The project less our entry, and less the blocks that are empty without it.
fn without_entry(mut project: Yaml) -> Yaml {
    if let Some(plugins) = project.get_mut("plugins").and_then(Yaml::as_mapping_mut) {
        if let Some(providers) = plugins.get_mut("providers").and_then(Yaml::as_sequence_mut) {
            providers.retain(|entry| !is_ours(entry));
        }
        plugins.retain(|_, list| list.as_sequence().is_some_and(|list| !list.is_empty()));
    }
    if let Some(keys) = project.as_mapping_mut() {
        keys.retain(|key, value| {
            key != "plugins" || value.as_mapping().is_some_and(|it| !it.is_empty())
        });
    }
    project
}

fn with_entry(text: &str) -> Option<String> {
    let ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let whole = if text.ends_with('\n') {
        text.into()
    } else {
        format!("{text}{ending}")
    };
    let lines: Vec<&str> = whole.split_inclusive('\n').collect();
    let says_something = |line: &&&str| !line.trim().is_empty() && !line.trim().starts_with('#');
    let indent = |line: &str| line.len() - line.trim_start().len();
    let next_indent = |after: usize| {
        lines[after + 1..]
            .iter()
            .find(says_something)
            .map_or(0, |line| indent(line))
    };

    let plugins = lines.iter().position(|line| line.starts_with("plugins:"));
    let providers = plugins.and_then(|start| {
        let mut block = lines[start + 1..]
            .iter()
            .take_while(|line| indent(line) > 0 || !says_something(line));
        Some(start + 1 + block.position(|line| line.trim_start().starts_with("providers:"))?)
    });
    let (position, mut added, depth) = match (plugins, providers) {
        (_, Some(at)) => (at + 1, vec![], next_indent(at).max(indent(lines[at]))),
        (Some(at), None) => (
            at + 1,
            vec![(next_indent(at).max(1), "providers:".into())],
            next_indent(at) + 2,
        ),
        (None, None) => (
            lines.len(),
            vec![(0, "plugins:".into()), (2, "providers:".into())],
            4,
        ),
    };
    added.extend([
        (depth, "- name: gcp".into()),
        (depth + 2, format!("path: {FOLDER}")),
    ]);
    let added: String = added
        .iter()
        .map(|(depth, line)| format!("{:depth$}{line} {MARK}{ending}", ""))
        .collect();
    let edited = [
        lines[..position].concat(),
        added,
        lines[position..].concat(),
    ]
    .concat();
    let after = parse(&edited)
        .ok()
        .filter(|after| entry_of_gcp(after).is_some_and(is_ours))?;
    (without_entry(after) == without_entry(parse(text).ok()?)).then_some(edited)
}
