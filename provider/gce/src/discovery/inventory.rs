//! What a search found, in a form small enough for tens of thousands of resources.

use google_client::links;

use super::Owner;
use crate::lifecycle::Kind;
use crate::wire::Id;

#[derive(Clone)]
pub struct Found {
    pub kind: &'static dyn Kind,
    /// What an import takes. For most kinds it is also the link by which others refer to the resource.
    pub id: String,
    /// Its name, or what tells it from its siblings.
    pub name: String,
    /// The Terraform modules that hold it.
    pub module: String,
    /// Its zone or region, or nothing.
    pub place: String,
    /// Whether it has the labels that were asked for. A part has those of its whole.
    pub has_labels: bool,
    /// What it stands on: see [`super::needs`].
    pub needs: Vec<String>,
    /// For a reserved address, the need that it meets beside its id.
    pub address: Option<String>,
    pub numeric_id: u64,
    pub owner: Option<Owner>,
}

impl Found {
    pub fn new(kind: &'static dyn Kind, id: &Id) -> Found {
        let place = ["zone", "region", "location"].map(|part| id.part(part));
        Found {
            kind,
            id: id.to_string(),
            name: id.name().into(),
            module: String::new(),
            place: place.concat(),
            has_labels: false,
            needs: Vec::new(),
            address: None,
            numeric_id: 0,
            owner: None,
        }
    }

    /// Something that exists only within this resource, such as a grant or a NAT.
    pub fn part(&self, kind: &'static dyn Kind, id: String, name: &str) -> Found {
        Found {
            kind,
            id,
            name: format!("{} {name}", self.name),
            module: String::new(),
            place: self.place.clone(),
            has_labels: self.has_labels,
            needs: vec![self.id.clone()],
            address: None,
            numeric_id: 0,
            owner: None,
        }
    }
}

/// The region that a place is, or is in.
pub fn region_at(place: &str) -> &str {
    if place.ends_with(|last: char| last.is_ascii_digit()) {
        place
    } else {
        links::region_of(place)
    }
}

/// Whoever owns `by` owns `thing` too. If nobody does, it is `otherwise`'s.
pub struct Claim {
    pub thing: String,
    pub by: String,
    pub otherwise: Option<Owner>,
}

/// Something that could not be looked at.
pub struct Gap {
    pub what: String,
    /// The zone or region, if the gap is only there.
    pub place: String,
    pub reason: String,
    /// The kinds whose list it leaves in doubt. Empty for any.
    pub affects: &'static [&'static str],
}

#[derive(Default)]
pub struct Inventory {
    pub found: Vec<Found>,
    pub claims: Vec<Claim>,
    pub gaps: Vec<Gap>,
    /// One entry for each resource of a type that is not served.
    pub not_served: Vec<String>,
    /// What was not looked for, on purpose.
    pub notes: Vec<String>,
}

impl Inventory {
    pub fn extend(&mut self, other: Inventory) {
        self.found.extend(other.found);
        self.claims.extend(other.claims);
        self.gaps.extend(other.gaps);
        self.not_served.extend(other.not_served);
    }

    pub fn claim(
        &mut self,
        thing: impl Into<String>,
        by: impl Into<String>,
        otherwise: Option<Owner>,
    ) {
        self.claims.push(Claim {
            thing: thing.into(),
            by: by.into(),
            otherwise,
        });
    }

    pub fn note_gap(
        &mut self,
        what: &str,
        place: &str,
        reason: String,
        affects: &'static [&'static str],
    ) {
        self.gaps.push(Gap {
            what: what.into(),
            place: place.into(),
            reason,
            affects,
        });
    }
}
