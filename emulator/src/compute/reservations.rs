//! Reservations of machines. A VM uses one only if it names it.

use serde_json::Value;

use super::catalog::machine_types;
use super::resource;
use crate::call::{Call, Handler};
use crate::error::{Error, Result, valid};
use crate::json::Fields;
use crate::state::Cloud;

pub fn handler(action: &str) -> Option<Handler> {
    Some(match action {
        "insert" => Handler::Insert(Some("CREATING"), insert),
        "resize" => Handler::Edit(resize),
        "delete" => Handler::Delete(Some("DELETING"), resource::ensure_unused),
        _ => return None,
    })
}

fn insert(cloud: &mut Cloud, call: &Call) -> Result {
    let (at, mut reservation) = resource::requested(cloud, call)?;
    resource::refuse_unimplemented(
        &reservation,
        &[
            "aggregateReservation",
            "deleteAtTime",
            "deleteAfterDuration",
        ],
    )?;
    let reserved = &reservation["specificReservation"];
    resource::refuse_unimplemented(reserved, &["sourceInstanceTemplate"])?;
    let (count, machine) = (
        reserved.int("count"),
        reserved["instanceProperties"].text("machineType"),
    );
    let unknown = || {
        Error::invalid(
            "resource.specificReservation.instanceProperties.machineType",
            machine,
            "Must be the name of a machine type.",
        )
    };
    machine_types::find(machine).ok_or_else(unknown)?;
    set_count(&mut reservation, count.unwrap_or(0), 1)?;
    reservation.fill("specificReservationRequired", false);
    reservation["status"] = "READY".into();
    cloud.store.put(&at, reservation);
    Ok(())
}

fn set_count(reservation: &mut Value, count: i64, least: i64) -> Result {
    valid!(
        (least..=1000).contains(&count),
        "resource.specificReservation.count",
        count,
        "Must be from {least} to 1000."
    );
    for field in ["count", "assuredCount"] {
        reservation["specificReservation"][field] = count.to_string().into();
    }
    Ok(())
}

fn resize(cloud: &mut Cloud, call: &Call, reservation: &mut Value) -> Result {
    let in_use = cloud.store.holders(&call.resource).count() as i64;
    set_count(
        reservation,
        call.body.int("specificSkuCount").unwrap_or(0),
        in_use.max(1),
    )
}
