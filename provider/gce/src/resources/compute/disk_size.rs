//! A disk can grow, and can never shrink. `path` is where a resource keeps the size.

use std::fmt::Display;

use pulumi_provider::diff::{Plan, Properties};

/// The size that is asked for and the real one, if the first is smaller.
pub fn shrinkage(props: &Properties, path: &str) -> Option<(f64, f64)> {
    let sizes = (props.desired.at(path).number()).zip(props.state.at(path).number());
    sizes.filter(|(wanted, current)| wanted < current)
}

/// Growth that the program did not ask for cannot be undone, so it becomes a warning.
pub fn excuse_growth(disk: impl Display, props: &Properties, path: &str, plan: &mut Plan) {
    if let Some((wanted, current)) = shrinkage(props, path)
        && plan.touches(path)
        && plan.within(path).all(|change| !change.edited)
    {
        plan.changes.retain(|change| !change.path.is(path));
        plan.warnings.push(format!(
            "{disk} has grown to {current} GB and cannot shrink to the program's {wanted} GB: set {path} to {current}"
        ));
    }
}
