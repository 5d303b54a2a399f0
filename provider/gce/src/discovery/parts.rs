//! What no list of a whole project shows, and takes a call for each group, account, VM or disk.

use futures_util::{StreamExt, stream};
use google_client::error::{Cause, cause_of};
use google_client::links::last_segment;
use google_client::{Api, Request};
use pulumi_provider::engine;
use serde_json::Value as Json;

use super::inventory::{Found, Inventory};
use super::kinds::{is_called, kind};
use super::needs;
use super::owners::{self, Owner};
use super::survey::Survey;
use crate::lifecycle::Handle;
use crate::resources::iam::access::{self, Access};
use crate::wire::{items, text};

const AT_ONCE: usize = 16;
/// Past this many VMs and disks, their grants and tags would take far more calls than all the rest.
const MOST_ASKED_UNBIDDEN: usize = 200;

const MANAGERS: &[&str] = &[
    "compute:InstanceGroupManager",
    "compute:RegionInstanceGroupManager",
];
const VM_GRANT: &str = "compute:InstanceIAMMember";
const TAG: &str = "tags:LocationTagBinding";

#[derive(Clone, Copy)]
enum Question {
    Members,
    Configs,
    ResizeRequests,
    Keys,
    Grants(&'static Access),
    Tags,
}

/// What is asked, what a gap is called, and the kinds that the answer bears on: the zonal one first.
struct Asking(Question, &'static str, &'static [&'static str]);

static MEMBERS: Asking = Asking(
    Question::Members,
    "the VMs of a managed group",
    &[
        "compute:Instance",
        "compute:Disk",
        "compute:RegionDisk",
        VM_GRANT,
        TAG,
        "compute:DiskResourcePolicyAttachment",
        "compute:RegionDiskResourcePolicyAttachment",
    ],
);
static CONFIGS: Asking = Asking(
    Question::Configs,
    "per-instance configs",
    &[
        "compute:PerInstanceConfig",
        "compute:RegionPerInstanceConfig",
    ],
);
static RESIZE_REQUESTS: Asking = Asking(
    Question::ResizeRequests,
    "resize requests",
    &["compute:ResizeRequest", "compute:RegionResizeRequest"],
);
static KEYS: Asking = Asking(Question::Keys, "keys", &["serviceaccount:Key"]);
static ACCOUNT_GRANTS: Asking = Asking(
    Question::Grants(&access::ACCOUNT_MEMBER),
    "grants on accounts",
    &["serviceaccount:IAMMember"],
);
static PROJECT_GRANTS: Asking = Asking(
    Question::Grants(&access::PROJECT_MEMBER),
    "grants on the project",
    &["projects:IAMMember"],
);
static VM_GRANTS: Asking = Asking(
    Question::Grants(&access::VM_MEMBER),
    "grants on VMs",
    &[VM_GRANT],
);
static TAGS: Asking = Asking(Question::Tags, "tag bindings", &[TAG]);

fn is_any(found: &Found, names: &[&str]) -> bool {
    names.iter().any(|name| is_called(found.kind, name))
}

/// Learns which VMs the managed groups own.
pub async fn ask_groups(survey: &Survey<'_>, inventory: &mut Inventory) {
    let mut questions = Vec::new();
    let groups: Vec<Found> = inventory
        .found
        .iter()
        .filter(|it| is_any(it, MANAGERS))
        .cloned()
        .collect();
    for group in groups {
        if group.owner.is_none() && survey.selection.wants_any(MEMBERS.2) {
            questions.push((group, &MEMBERS));
        } else {
            inventory.claim(
                owners::unasked(&group.id),
                group.id,
                Some(Owner::ManagedGroup),
            );
        }
    }
    ask_all(survey, questions, inventory).await;
}

/// Finds the parts of the resources that were chosen.
pub async fn ask_each(survey: &Survey<'_>, inventory: &mut Inventory) {
    let selection = survey.selection;
    let wholes = |names: &'static [&str], owner: Option<Owner>| {
        let is_open = move |it: &Found| it.owner.is_none() || it.owner == owner;
        inventory
            .found
            .iter()
            .filter(move |it| is_any(it, names) && is_open(it) && selection.is_in_view(it))
    };
    let project = Some(survey.whole()).filter(|it| selection.is_in_view(it));
    let mut questions = Vec::new();
    let mut ask = |asking: &'static Asking, wholes: Vec<&Found>| {
        if selection.wants_any(asking.2) {
            questions.extend(wholes.into_iter().map(|whole| (whole.clone(), asking)));
        }
    };
    ask(&PROJECT_GRANTS, project.iter().collect());
    for asking in [&CONFIGS, &RESIZE_REQUESTS] {
        ask(asking, wholes(MANAGERS, None).collect());
    }
    for asking in [&KEYS, &ACCOUNT_GRANTS] {
        ask(
            asking,
            wholes(&["serviceaccount:Account"], Some(Owner::Google)).collect(),
        );
    }
    let taggable: Vec<_> = wholes(
        &["compute:Instance", "compute:Disk", "compute:RegionDisk"],
        Some(Owner::Vm),
    )
    .collect();
    let count = taggable.len();
    let is_skipped =
        count > MOST_ASKED_UNBIDDEN && selection.kinds.is_empty() && !selection.is_thorough;
    if !is_skipped {
        ask(&VM_GRANTS, wholes(&["compute:Instance"], None).collect());
        ask(&TAGS, taggable);
    } else {
        inventory.notes.push(format!(
            "Grants on VMs and tag bindings were not looked for, as that takes a call for each of {count} VMs and disks. Add --thorough to find them."
        ));
    }
    ask_all(survey, questions, inventory).await;
}

async fn ask_all(
    survey: &Survey<'_>,
    questions: Vec<(Found, &'static Asking)>,
    inventory: &mut Inventory,
) {
    let total = questions.len();
    let asked: Vec<_> = questions
        .iter()
        .map(|(whole, asking)| asking.ask(survey, whole))
        .collect();
    let mut answers = stream::iter(asked).buffered(AT_ONCE).enumerate();
    while let Some((index, answer)) = answers.next().await {
        inventory.extend(answer);
        if (index + 1) % 100 == 0 {
            engine::status(format!("asking single resources: {} of {total}", index + 1));
        }
    }
}

impl Asking {
    async fn ask(&self, survey: &Survey<'_>, whole: &Found) -> Inventory {
        let mut inventory = Inventory::default();
        match Box::pin(self.fill(survey, whole, &mut inventory)).await {
            Ok(()) => {}
            // It was deleted after it was listed.
            Err(error) if cause_of(&error) == Some(Cause::NotFound) => {}
            Err(error) => {
                inventory.note_gap(self.1, &whole.place, format!("{error:#}"), self.2);
                if matches!(self.0, Question::Members) {
                    inventory.claim(
                        owners::unasked(&whole.id),
                        &whole.id,
                        Some(Owner::ManagedGroup),
                    );
                }
            }
        }
        inventory
    }

    async fn fill(
        &self,
        survey: &Survey<'_>,
        whole: &Found,
        inventory: &mut Inventory,
    ) -> anyhow::Result<()> {
        let (cloud, project) = (survey.cloud, survey.project.as_str());
        let client = &cloud.client;
        let kind = kind(self.2[usize::from(whole.id.contains("/regions/")).min(self.2.len() - 1)]);
        let below = |segment: &str| format!("{}/{segment}", whole.id);
        let method = |name: &str| Request::post(Api::Compute, &below(name)).reading();
        let name_of = |entry: &Json| last_segment(text(&entry["name"])).to_owned();
        match self.0 {
            Question::Members => {
                let listing = client.pages(method("listManagedInstances"), |page| {
                    for member in items(&page["managedInstances"]) {
                        let kept = member["preservedStateFromPolicy"]["disks"]
                            .as_object()
                            .into_iter()
                            .flat_map(|it| it.values());
                        for link in kept
                            .map(|disk| &disk["source"])
                            .chain([&member["instance"]])
                        {
                            inventory.claim(
                                needs::id_in(project, text(link)),
                                &whole.id,
                                Some(Owner::ManagedGroup),
                            );
                        }
                    }
                });
                listing.await?;
            }
            Question::Configs => {
                let group = whole.kind.parse_id(&cloud.config, &whole.id)?;
                for config in client
                    .list(method("listPerInstanceConfigs"), "items")
                    .await?
                {
                    let name = name_of(&config);
                    let mut part = whole.part(
                        kind,
                        format!("{project}/{}/{}/{name}", whole.place, group.name()),
                        &name,
                    );
                    part.needs.extend(needs::of(&config, &group));
                    inventory.found.push(part);
                }
            }
            Question::ResizeRequests => {
                let all = below("resizeRequests");
                for name in client
                    .list(Request::get(Api::Compute, &all), "items")
                    .await?
                    .iter()
                    .map(name_of)
                {
                    inventory
                        .found
                        .push(whole.part(kind, format!("{all}/{name}"), &name));
                }
            }
            Question::Keys => {
                let request =
                    Request::get(Api::Iam, &below("keys")).query("keyTypes", "USER_MANAGED");
                for name in client.list(request, "keys").await?.iter().map(name_of) {
                    inventory.found.push(whole.part(
                        kind,
                        below(&format!("keys/{name}")),
                        &format!("{name:.8}"),
                    ));
                }
            }
            Question::Grants(access) => {
                let handle =
                    Handle::new(cloud, kind, access.id_of_owner(&cloud.config, &whole.id)?);
                for (id, role, member) in access.members(&handle).await? {
                    let who = member.split([':', '@']).nth(1).unwrap_or(&member);
                    let mut part = whole.part(
                        kind,
                        id.to_string(),
                        &format!("{} {who}", last_segment(&role)),
                    );
                    part.owner = owners::of_grant(&role, &member);
                    part.needs.extend(
                        member
                            .strip_prefix("serviceAccount:")
                            .map(|it| needs::account(project, it)),
                    );
                    inventory.found.push(part);
                }
            }
            Question::Tags => {
                let number = name_of(&cloud.project(project).await?);
                let (collection, _) = whole.id.rsplit_once('/').unwrap_or_default();
                let collection = collection.splitn(3, '/').last().unwrap_or_default();
                let parent = format!(
                    "//compute.googleapis.com/projects/{number}/{collection}/{}",
                    whole.numeric_id
                );
                let request =
                    Request::get(Api::ResourceManager, "tagBindings").query("parent", parent);
                for binding in client.list(request.at(&whole.place), "tagBindings").await? {
                    inventory.found.push(whole.part(
                        kind,
                        format!("{}/{}", whole.place, text(&binding["name"])),
                        &name_of(&binding),
                    ));
                }
            }
        }
        Ok(())
    }
}
