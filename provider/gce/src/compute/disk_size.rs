//! A disk can grow, and can never shrink. `path` is where a resource keeps the size.

use std::fmt::Display;

use pulumi_provider::diff::{Plan, Sides};

/// The size that is asked for and the real one, if the first is smaller.
pub fn shrinkage(sides: &Sides, path: &str) -> Option<(f64, f64)> {
    let sizes = (sides.desired.at(path).number()).zip(sides.state.at(path).number());
    sizes.filter(|(wanted, current)| wanted < current)
}

/// Growth that the program did not ask for cannot be undone, so it becomes a warning.
pub fn excuse_growth(disk: impl Display, sides: &Sides, path: &str, plan: &mut Plan) {
    if let Some((wanted, current)) = shrinkage(sides, path)
        && plan.touches(path)
        && plan.within(path).all(|change| !change.edited)
    {
        plan.changes.retain(|change| !change.path.is(path));
        plan.warnings.push(format!(
            "{disk} has grown to {current} GB and cannot shrink to the program's {wanted} GB: set {path} to {current}"
        ));
    }
}
