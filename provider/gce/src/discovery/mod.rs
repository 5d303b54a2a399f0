//! Finding the resources that exist, in a project or in Terraform's state, so that a stack can import them.

mod inventory;
mod kinds;
mod listing;
pub mod names;
mod needs;
mod owners;
mod parts;
mod selection;
mod sources;
pub mod stack;
mod survey;
pub mod terraform;

pub use inventory::{Found, Gap, Inventory};
pub use kinds::{is_discovered, kinds_called, short_name};
pub use listing::{KindLister, QUERY, Query};
pub use owners::Owner;
pub use selection::{Outcome, Selection};
pub use survey::survey;
