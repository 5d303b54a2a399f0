pub mod accounts;
pub mod instance_access;
pub mod tags;
